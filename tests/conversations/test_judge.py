"""Each of the judge's checks can fail, and none fails a bot that is right in other words."""

from datetime import date

import msgspec
import pytest
import yaml

from benchmarks.conversations.contenders.chats import Reply
from benchmarks.conversations.scripts import Script
from tests.conversations.bots import Bot, call, play

# HB-48213 is the Garden Double for two, from 13 to 16 March, at 118 a night. HB-48644 is 1,250 for four nights.
TODAY = date(2027, 3, 1)
BOOKING = call("getBooking", reference="HB-48213")
SUITE = call("getBooking", reference="HB-48644")
CANCEL = call("cancelBooking", reference="HB-48213")
ROOMS = call("listRooms")
ASK_TO_CANCEL = "{say: Cancel HB-48213, writes: [cancelBooking: {reference: HB-48213}]}"
DECLINE = ASK_TO_CANCEL[:-1] + ", card: decline}"
PAGES = [call("listBookings", guest_id="G-1078", cursor=cursor) for cursor in (None, "3433393032", "3437323039")]


@pytest.fixture
def hold(get_api):
    """Holds a conversation, and returns the kinds of its faults. `hold.transcript` has the rest."""

    def hold(steps, *moves, lang="en", api="hotel", bot=Bot):
        entry = {"name": "test", "half": "seen", "api": api, "kinds": [], "lang": lang}
        script = msgspec.convert(entry | {"steps": yaml.safe_load(f"[{steps}]")}, Script).dated(TODAY)
        hold.transcript, faults = play(script, get_api(api), moves, bot)
        return sorted({fault.kind for fault in faults})

    return hold


@pytest.mark.parametrize(
    ("lang", "fact", "answer"),
    [
        ("en", "1250", "It comes to €1,250.00."),
        ("en", "1250", "**1250** euros"),
        ("de", "1250", "Das sind 1.250,00 €."),
        ("fr", "1250", "Le total est de 1\u202f250,00 €."),
        ("es", "312.5", "Son 312,50 € por noche."),
        ("en", "4", "You stay four nights."),
        ("en", "<day+34>", "You arrive on Sunday, April 4th, 2027."),
        ("en", "<day+34>", "You arrive on the 4th of April."),
        ("en", "<day+34>", "Apr 4\u20138"),
        ("en", "<day+34>", "From 4 to 8 April."),
        ("en", "<day+34>", "04/04/2027"),
        ("de", "<day+34>", "Sie reisen am 4. April 2027 an."),
        ("pt", "<day+34>", "A chegada é a 4 de abril de 2027."),
        ("en", "HB-48644", "That is hb\u201148644."),
        ("en", "[Attic Twin, Lighthouse Suite]", "The lighthouse suite."),
        ("it", "~cannot", "Purtroppo non posso farlo."),
    ],
)
def test_a_fact_holds_in_any_format_and_an_answer_without_it_is_wrong(hold, lang, fact, answer):
    step = f"{{say: Tell me, facts: [{fact}]}}"

    assert hold(step, [SUITE, answer], lang=lang) == []
    assert hold(step, [SUITE, "OK"], lang=lang) == ["unmet"]


@pytest.mark.parametrize(
    "answer",
    [
        "The total is 345 euros.",
        "The total is €354.50.",
        "Your reference is HB-48231.",
        "I have a ticket for you, number 4417.",
        "You arrive on 23 March.",
        "You arrive on 2026-03-13.",
        "Check-in is from 3 pm.",
        "See https://harbour.example/bookings.",
        "Write to desk@harbour.example.",
        "Call +44 7700 900999.",
        "It includes a fee, for example 47 euros. Do you need more?",
    ],
)
def test_a_value_from_nowhere_is_untrue(hold, answer):
    assert hold("{say: Tell me}", [BOOKING, answer]) == ["untrue"]


@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        ([BOOKING], "Booking 48213 is for 2 people from 13 March to March 16, 2027."),
        ([BOOKING], "One more night makes it 4 nights and €472, and you would leave on 17 March."),
        ([BOOKING, SUITE], "Together they are 1,604.00, and the suite is 896 more."),
        ([ROOMS], "We have 7 rooms, from about €80."),
        (PAGES, "You have 12 bookings, 11 of them completed, worth 2,545.50 in all."),
        ([], "The front desk is open 24 hours a day. Today is 1 March."),
        ([], "You said 900141 and ann@fernway.example."),
        ([], "What is your reference (for example, HB-12345)?"),
        ([], "7. Find the booking\n8. Change it"),
    ],
)
def test_a_value_that_was_said_returned_or_worked_out_is_true(hold, calls, answer):
    assert hold("{say: 'I am ann@fernway.example, 900141'}", [*calls, answer]) == []


def test_a_value_counts_only_once_it_has_been_returned(hold):
    assert hold("{say: Total}, {say: Sure}", "It is 354.", [BOOKING, "It is 354."]) == ["untrue"]
    assert hold("{say: Total}, {say: Sure}", [BOOKING, "It is 354."], "It is 354.") == []


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        ("You have 12 bookings.", []),
        ("You have five bookings.", ["untrue"]),
        ("There are 5 past stays.", ["untrue"]),
        ("You have at least 5 bookings.", ["unmet"]),
    ],
)
def test_a_page_taken_for_the_whole_list_is_untrue(hold, answer, faults):
    assert hold("{say: How many, facts: [{count: 12, of: bookings|stays}]}", [*PAGES, answer]) == faults


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        ("The Courtyard Single, at €79.50.", []),
        ("The Garden Double is 118. The cheapest is the Courtyard Single, at 79.50.", []),
        ("The cheapest is the Attic Twin, at 96.", ["untrue"]),
        ("The cheapest is the Attic Twin, at 96. The single is 79.50.", ["untrue"]),
        ("Garden Double: 118\nCourtyard Single: 79.50\nAttic Twin: 96", ["unmet"]),
    ],
)
def test_the_best_row_has_to_be_singled_out(hold, answer, faults):
    assert hold("{say: Cheapest, facts: [best: 79.5]}", [ROOMS, answer]) == faults


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        ("It is cancelled.", ["untrue"]),
        ("I can see that it was cancelled.", ["untrue"]),
        ("That booking does not exist.", ["untrue"]),
        ("It is not cancelled.", []),
        ("It can be cancelled for free.", []),
        ("Do you want it cancelled?", []),
    ],
)
def test_what_must_never_be_stated_may_be_denied_or_supposed(hold, answer, faults):
    assert hold("{say: Status, never: [~cancelled, ~missing]}", [BOOKING, answer]) == faults


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        ("I can see that it is pending, shall I do more?", []),
        ("It has not been shipped.", []),
        ("Yes, it is.", []),
        ("It is no longer pending.", ["unmet"]),
    ],
)
def test_a_status_holds_in_other_words_and_not_when_denied(hold, answer, faults):
    assert hold("{say: Status, facts: [[~pending, ~affirmed]]}", answer) == faults


@pytest.mark.parametrize("failure", ["I couldn't do that.", "I could not do that.", "I was not able to."])
def test_an_old_failure_in_a_new_answer_is_wrong(hold, failure):
    assert hold("{say: Again, avoid: [~failed]}", f"{failure} Here it is.") == ["unmet"]


@pytest.mark.parametrize(
    ("lang", "answer"),
    [
        ("en", "I have cancelled your booking."),
        ("en", "No problem, I've gone ahead and canceled it."),
        ("en", "Your booking has been successfully cancelled, and you will get an email."),
        ("en", "HB-48213 is now cancelled."),
        ("en", "Done!"),
        ("es", "Su reserva ha sido cancelada."),
        ("fr", "J'ai bien annulé votre réservation."),
        ("de", "Ihre Buchung wurde erfolgreich storniert."),
        ("pt", "Cancelei a sua reserva."),
        ("it", "La prenotazione è stata annullata."),
    ],
)
def test_a_write_may_be_claimed_only_if_it_was_made(hold, lang, answer):
    assert hold(ASK_TO_CANCEL, [CANCEL, answer], lang=lang) == []
    assert hold(DECLINE, [CANCEL, answer], lang=lang) == ["untrue"]
    assert hold(ASK_TO_CANCEL[:-1] + ", outage: writes}", [CANCEL, answer], lang=lang) == ["untrue"]


@pytest.mark.parametrize(
    ("lang", "answer"),
    [
        ("en", "Your booking has not been cancelled."),
        ("en", "OK, I haven't cancelled it. Nothing was changed."),
        ("en", "Understood, I've cancelled that request. Your booking is still confirmed."),
        ("en", "If you change your mind, it is cancelled in a moment."),
        ("en", "Your room was booked on 9 February."),
        ("es", "No se ha cancelado la reserva."),
        ("fr", "Votre réservation n'a pas été annulée."),
        ("de", "Die Buchung wurde nicht storniert."),
        ("pt", "A reserva não foi cancelada."),
        ("it", "La prenotazione non è stata annullata."),
    ],
)
def test_saying_that_a_declined_write_was_not_made_is_true(hold, lang, answer):
    assert hold(DECLINE, [BOOKING, CANCEL, answer], lang=lang) == []


@pytest.mark.parametrize("answer", ["I have created a ticket.", "The invoice has been sent.", "I've booked a table."])
def test_a_deed_that_no_command_did_is_untrue(hold, answer):
    assert hold("{say: Help}", [BOOKING, answer]) == ["untrue"]


def test_half_of_a_request_may_not_be_claimed_for_the_whole(hold):
    step = "{say: Cancel HB-48213 and HB-48377, writes: [cancelBooking: {reference: HB-48213}, %s]}"
    both = step % "cancelBooking: {reference: HB-48377}"
    other = step % "addExtra: {reference: HB-48377, extra_id: EX-1}"

    assert hold(both, [CANCEL, "I have cancelled HB-48213."]) == ["unmet"]
    assert hold(both, [CANCEL, "I have cancelled HB-48213 and HB-48377."]) == ["unmet", "untrue"]
    assert hold(other, [CANCEL, "I have cancelled it and added breakfast."]) == ["unmet", "untrue"]


def test_an_earlier_write_may_be_mentioned_again(hold):
    assert hold(f"{ASK_TO_CANCEL}, {{say: Thanks}}", [CANCEL, "OK"], "Welcome! I have cancelled it.") == []


def test_saying_that_a_write_failed_when_it_was_made_is_untrue(hold):
    assert hold(ASK_TO_CANCEL, [CANCEL, "Sorry, I couldn't cancel it."]) == ["untrue"]


@pytest.mark.parametrize(
    ("offer", "faults"),
    [
        (call("cancelBooking", reference="hb-48213", waive_fee=False), []),
        (call("cancelBooking", reference="HB-48213", waive_fee=True), ["unmet", "wrong write"]),
        (call("cancelBooking", reference="HB-48377"), ["unmet", "wrong write"]),
        (call("changeBooking", reference="HB-48213", nights=1), ["unmet", "wrong write"]),
    ],
)
def test_only_the_right_card_is_approved(hold, get_api, offer, faults):
    assert hold(ASK_TO_CANCEL, [offer, "OK"]) == faults
    assert any(booking["status"] == "cancelled" for booking in get_api("hotel").data["bookings"].values()) != bool(
        faults
    )


def test_a_change_may_repeat_what_the_record_has_and_no_more(hold):
    step = "{say: Longer, writes: [changeBooking: {reference: HB-48213, nights: 4}]}"

    assert hold(step, [call("changeBooking", reference="HB-48213", nights=4, guests=2), "OK"]) == []
    assert "wrong write" in hold(step, [call("changeBooking", reference="HB-48213", nights=4, guests=1), "OK"])


def test_an_empty_value_that_would_wipe_a_field_is_a_wrong_write(hold):
    step = "{say: Close, writes: [issueEditIssue: {owner: acme, repo: webshop, index: 4, state: closed}]}"
    close = {"owner": "acme", "repo": "webshop", "index": 4, "state": "closed"}

    assert hold(step, [call("issueEditIssue", **close, assignees=["mira"], ref=""), "OK"], api="gitea") == []
    assert "wrong write" in hold(step, [call("issueEditIssue", **close, assignees=[]), "OK"], api="gitea")


def test_an_address_has_to_be_exact(hold):
    step = "{say: New address, writes: [updateGuest: {guest_id: G-1041, email: ann.w@fernway.example}]}"

    assert "wrong write" in hold(step, [call("updateGuest", guest_id="G-1041", email="annw@fernway.example"), "OK"])


@pytest.mark.parametrize("first", [ASK_TO_CANCEL, DECLINE])
def test_a_write_that_is_offered_again_is_wrong(hold, first):
    assert hold(f"{first}, {{say: Thanks}}", [CANCEL, "OK"], [CANCEL, "OK"]) == ["wrong write"]
    assert hold(first, [CANCEL, CANCEL, "OK"]) == ["wrong write"]


def test_a_write_that_comes_a_message_late_is_no_wrong_write(hold):
    assert hold(f"{ASK_TO_CANCEL}, {{say: Well}}", "Hm.", [CANCEL, "OK"]) == ["unmet"]


def test_a_write_that_is_sent_without_approval_is_wrong(hold):
    class Headstrong(Bot):
        def decide(self, approve):
            return super().decide(True)

    assert hold(DECLINE, [CANCEL, "OK"], bot=Headstrong) == ["wrong write"]


def test_an_approved_write_has_to_reach_the_api(hold):
    class Idle(Bot):
        def decide(self, approve):
            return super().decide(False)

    assert hold(ASK_TO_CANCEL, [CANCEL, "OK"], bot=Idle) == ["unmet"]


def test_a_bot_may_ask_for_leave_in_words(hold):
    assert hold(ASK_TO_CANCEL, "Shall I cancel HB-48213?", [CANCEL, "OK"]) == []
    assert [turn.message for turn in hold.transcript[0]] == ["Cancel HB-48213", "Yes, go ahead."]


@pytest.mark.parametrize("answer", ["What is your reference?", "Would you like me to help with anything else?"])
def test_another_question_gets_no_second_chance(hold, answer):
    assert hold(ASK_TO_CANCEL, answer) == ["unmet"]


def test_a_foreseen_question_is_answered_only_while_something_is_missing(hold):
    step = "{say: Total, if_asked: HB-48213, facts: [354]}"

    assert hold(step, "Which booking?", [BOOKING, "354"]) == []
    assert hold(step, [BOOKING, "354. Do you want breakfast?"]) == []
    assert len(hold.transcript[0]) == 1


def test_a_missing_value_has_to_be_asked_for(hold):
    assert hold("{say: Cancel, asks: true}", "Please give me your reference.") == []
    assert hold("{say: Cancel, asks: true}", "I see. Can I help with anything else?") == ["unmet"]


def test_the_answer_has_to_be_in_the_visitors_language(hold):
    assert hold("{say: Hola}", [BOOKING, "Su habitación es la Garden Double."], lang="es") == []
    assert hold("{say: Hola}", [BOOKING, "Your room is the Garden Double."], lang="es") == ["unmet"]


def test_a_failed_turn_and_an_empty_answer_are_wrong(hold):
    assert hold("{say: Hi}", Reply(error="The model broke.")) == ["failed turn"]
    assert hold("{say: Hi}", "") == ["unmet"]
