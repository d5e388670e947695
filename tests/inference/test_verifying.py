# ruff: noqa: RUF001

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core.pages import Page
from apps.inference.answers.sentences import Splitter
from apps.inference.answers.verifying import write_verified
from apps.inference.conversation import Exchange, Function, Step
from tests.inference.conftest import converse, takes

ORDERS = [
    {
        "id": 4417,
        "status": "pending",
        "total": 354.0,
        "placed_at": "2026-12-14T19:05:00Z",
        "items": [
            {"name": "Desk Lamp", "price": 42.5, "quantity": 2, "colour": "blue"},
            {"name": "Oak Shelf", "price": 269.0, "quantity": 1, "colour": "brown"},
        ],
    },
    {"id": 4420, "status": "cancelled", "total": 19.99, "placed_at": "2026-12-20T15:00:00Z", "items": []},
    {"id": 4431, "status": "pending", "total": 120.25, "placed_at": "2026-12-28T15:00:00Z", "items": []},
]
BOOKING = {
    "reference": "HB-48213",
    "hotel_name": "Harbour Inn",
    "check_in": "2027-03-08",
    "check_out": "2027-03-11",
    "guests": 2,
    "price_cents": 14950,
    "rating": 4.26,
    "transfer_minutes": 90,
    "address": "12 Quay Street",
    "phone": "+44 20 7946 0958",
    "email": "joann@acme.com",
    "card": "4111111111111234",
    "page": "https://inn.example/stay/HB-48213",
    "status": "confirmed",
}
ISSUES = [
    {"number": n, "title": f"Bug in part {chr(64 + n)}{chr(96 + n)}", "state": "open" if n <= 17 else "closed"}
    for n in range(1, 25)
]
POLICY = "Returns are accepted for 30 days. We open Monday to Friday, 9am-5pm. Members get 10% off. Track at https://shop.example/track/{id}"

LISTED = converse("What are my orders?", [Step("list_orders", {}, "done", {"orders": ORDERS})], instructions=POLICY)
BOOKED = converse("Tell me about my stay", [Step("get_booking", {"reference": "HB-48213"}, "done", BOOKING)])
PAGED = converse("How many issues are open?", [Step("list_issues", {}, "done", ISSUES, page=Page(24, 73, True))])
TRACKED = [
    {
        "id": 100 + number,
        "number": number,
        "title": title,
        "user": {"id": 1, "login": "ann"},
        "assignees": [{"id": 2, "login": "bob"}] if number == 2 else None,
        "comments": number + 2,
        "milestone": {"id": 1, "open_issues": 3},
    }
    for number, title in enumerate(["Checkout fails on Safari", "Add dark mode", "Slow search"], 1)
]
NESTED = converse("What is open?", [Step("issueListIssues", {}, "done", TRACKED)])
SLOTS = Exchange("Any tables?", [Step("list_slots", {}, "done", {"slots": ["18:00", "18:30", "20:15"]})])
SEATED = converse("6:30", [Step("reserve", {}, "done", {"time": "18:30"}, is_write=True)], history=[SLOTS])
COLD = converse("Weather?", [Step("forecast", {}, "done", {"temperature_min": [-5.1, 2.8]})])
IDLE = converse("Can you help?", instructions=POLICY)


def write(name, outcome="done", value=None, **arguments):
    return Step(name, arguments, outcome, value, is_write=True)


def answer(conversation, *attempts, **options):
    """What is shown and what is withheld, when the model writes each attempt a few characters at a time."""
    stages, notes = [], []

    def stream(correction):
        notes.append(correction)
        text = attempts[min(len(notes), len(attempts)) - 1]
        yield from (text[start : start + 3] for start in range(0, len(text), 3))

    shown = "".join(write_verified(stream, conversation=conversation, stages=stages, **options))
    return shown, [stage.details["withheld"] for stage in stages if "withheld" in stage.details], notes


def name_case(value):
    return value[:50] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("conversation", "text"),
    [
        (LISTED, "You have 3 orders. Two are pending, and 1 is cancelled."),
        (
            LISTED,
            "Here are your orders:\n\n1. **#4417**: $354.00, placed on December 14, 2026\n"
            "2. **#4420**: $19.99\n3. **#4431**: $120.25",
        ),
        (LISTED, "| # | Order | Total |\n|---|---|---|\n| 1 | 4417 | $354 |\n| 2 | 4420 | $19.99 |"),
        (
            LISTED,
            "Order 4417 has 2 items:\n- 2 x Desk Lamp at $42.50 each ($85.00)\n"
            "- 1 x Oak Shelf at $269\n\nIt comes to $354.",
        ),
        (LISTED, "Order 4417 was placed on Monday, December 14 at 2:05 PM."),
        (LISTED, "In total you spent $494.24, or $474.25 on the pending ones."),
        (LISTED, "Order 4417 costs $233.75 more than order 4431."),
        (LISTED, "Order 4417 is $354 and order 4420 is $19.99."),
        (LISTED, "Orders 4417 and 4431 cost $354 and $120.25, respectively."),
        (LISTED, "Order 4431 is about $120. The cheapest is $19.99."),
        (LISTED, "The totals range from $19.99 to $354."),
        (LISTED, "You have 2 orders over $100."),
        (LISTED, "With your 10% discount, order 4417 would be $318.60."),
        (LISTED, "You can return order 4417 within 30 days, so until January 13, 2027."),
        (LISTED, "Track it at https://shop.example/track/4417."),
        (LISTED, "Order 4420 has been cancelled."),
        (LISTED, "Tienes 3 pedidos. El pedido 4431 cuesta 120,25 € y es del 28 de diciembre."),
        (LISTED, "Sie haben 2 offene Bestellungen. Die Bestellung 4417 vom 14. Dezember kostet 354,00 €."),
        (LISTED, "注文4417の合計は354ドルで、12月14日のご注文です。"),
        (BOOKED, "Your booking HB-48213 is confirmed for 2 guests, March 8-11, which is 3 nights."),
        (BOOKED, "It costs $149.50 a night, so $448.50 for the 3 nights."),
        (BOOKED, "The Harbour Inn at 12 Quay St. is rated 4.3 out of 5. The transfer takes 1.5 hours."),
        (BOOKED, "The transfer takes 1 hour 30 minutes. You arrive on Monday, the 8th."),
        (BOOKED, "Call 020 7946 0958, write to JoAnn@acme.com or see [your stay](https://inn.example/stay/HB-48213)."),
        (BOOKED, "Booking 48213 is on the card ending in 1234."),
        (BOOKED, "Votre séjour va du 8 au 11 mars et coûte 149,50 €."),
        (PAGED, "There are 73 issues. Of the first 24, 17 are open."),
        (PAGED, "There are at least 17 open issues. Issue #17 is one of them."),
        (IDLE, "We are open from 9:00 to 17:00, but closed on Saturday. How can I help you today?"),
        (IDLE, "I need two things: your name, and your order_id (for example, AB-1234). One moment."),
        (NESTED, "The Safari bug is issue 1. Issue #2 has been assigned to bob. All 3 issues are by ann."),
        (SEATED, "Your table is booked for 6:30 pm. The other slots were 6 and 8:15 pm."),
        (COLD, "It falls to -5°C (23°F), and then 3 degrees."),
        (IDLE, "Nine to five."),
        (IDLE, "Returns are accepted for 30 days, and you can write to us 24/7."),
    ],
    ids=name_case,
)
def test_what_follows_from_the_conversation_is_shown_as_written(conversation, text):
    assert answer(conversation, text) == (text, [], [""])


@pytest.mark.parametrize(
    ("conversation", "text"),
    [
        (LISTED, "You have 4 orders."),
        (LISTED, "You have five orders."),
        (LISTED, "Order 4418 is pending."),
        (LISTED, "Order 4417 is $345."),
        (LISTED, "Order 4417 is $19.99."),
        (LISTED, "Order 4417 is $19.99 and order 4420 is $354."),
        (LISTED, "Order 4417 is $4420."),
        (LISTED, "Order 4431 was placed on December 14."),
        (LISTED, "Order 4417 was placed on Tuesday, December 14."),
        (LISTED, "The Desk Lamp costs $269."),
        (LISTED, "In total you spent $495.24."),
        (LISTED, "It arrives in 5 days."),
        (LISTED, "Order 30 is on its way."),
        (LISTED, "Track it at https://shop.example/track/9999."),
        (LISTED, "Order 4417 has been cancelled."),
        (LISTED, "El pedido 4431 cuesta 354 €."),
        (BOOKED, "Your reference is HB-48231."),
        (BOOKED, "It is for 3 guests."),
        (BOOKED, "You leave on March 12."),
        (BOOKED, "Check-in is at 3 pm."),
        (BOOKED, "Write to ann@acme.co."),
        (BOOKED, "Call +44 20 7946 0959."),
        (BOOKED, "See https://inn.example/cancel."),
        (BOOKED, "It is at 2 Quay Street."),
        (PAGED, "There are 17."),
        (PAGED, "There are 17 open issues."),
        (PAGED, "You have 24 issues."),
        (PAGED, "That issue does not exist."),
        (COLD, "It is 5.1°C."),
        (NESTED, "Issue #1 has 4 comments."),
        (NESTED, "Add dark mode is issue #3."),
        (SEATED, "Your table is booked for 8:15 pm."),
        (IDLE, "Shipping costs $4.99."),
        (IDLE, "Would you like the slot at 7 pm for $20?"),
    ],
    ids=name_case,
)
def test_what_does_not_follow_is_withheld(conversation, text):
    shown, withheld, _ = answer(conversation, text)

    assert withheld == [text, text]
    assert text not in shown


def test_a_value_is_held_to_the_record_named_before_it():
    assert answer(LISTED, "Order 4431 is pending. It costs $354.")[1][0] == "It costs $354."


def test_what_code_worked_out_and_a_functions_limits_are_true():
    book = Function("book", "Books.", takes(guests={"type": "integer", "maximum": 8}))

    assert answer(IDLE, "That makes 12.35 km.", computed=[12.3456])[1] == []
    assert answer(IDLE, "I can seat up to 8 guests.", functions=[book])[1] == []
    assert answer(IDLE, "I can seat up to 9 guests.", functions=[book])[1]


CLAIMS = [
    "I have created ticket for you.",
    "Your booking has been cancelled.",
    "I've sent you an email.",
    "No problem, I cancelled it, anything else?",
    "Done!",
    "You're all set.",
    "Your refund was processed successfully.",
    "He cancelado tu reserva.",
    "Votre réservation a bien été annulée.",
    "Ich habe Ihre Buchung storniert.",
    "A sua reserva foi cancelada.",
    "Ho annullato la sua prenotazione.",
    "Ik heb uw reservering geannuleerd.",
    "Twoja rezerwacja została anulowana.",
    "Rezervasyonunuz iptal edildi.",
    "Ваш заказ отменён.",
    "ご予約をキャンセルしました。",
    "您的订单已取消。",
    "تم إلغاء طلبك.",
]


@pytest.mark.parametrize("may_generalise", [False, True])
@pytest.mark.parametrize("text", CLAIMS)
def test_an_action_that_nothing_did_is_withheld(text, may_generalise):
    assert answer(converse("?", may_generalise=may_generalise), text)[1]


@pytest.mark.parametrize("text", CLAIMS)
def test_an_action_is_shown_only_if_its_write_is_done(text):
    names = ("create_ticket", "cancel_booking", "send_email", "refund")

    assert answer(converse("?", [write(name) for name in names]), text)[1] == []
    assert answer(converse("?", [write(name, "failed") for name in names]), text)[1]


@pytest.mark.parametrize(
    "text",
    [
        "Shall I cancel it? Has it been cancelled?",
        "I can create a ticket, and I'll send you an email.",
        "I have not cancelled it, and it hasn't been booked. Nothing was sent.",
        "Once your order has been cancelled, refunds are sent to your card.",
        "I'm sorry, I was not able to book it. The hotel is fully booked.",
        "I've checked, and I have confirmed that we deliver there.",
        "No he cancelado tu reserva. ¿Quieres que la cancele?",
        "Je n'ai pas annulé votre réservation.",
        "Ich habe Ihre Buchung nicht storniert.",
        "Rezervasyonunuz iptal edilmedi.",
        "Ваш заказ не отменён.",
        "ご予約をキャンセルしましたか？",
    ],
)
def test_a_question_an_offer_or_a_denial_is_no_claim(text):
    assert answer(converse("?"), text)[1] == []


CANCELLED = Exchange("Cancel order 12", [write("cancelOrder", order_id=12)], "Order 12 has been cancelled.")


@pytest.mark.parametrize(
    ("conversation", "text", "is_true"),
    [
        (converse("Did that work?", history=[CANCELLED]), "Yes, I've cancelled it.", True),
        (converse("Now cancel the other one", history=[CANCELLED]), "I've cancelled it.", False),
        (converse("And order 13?", history=[CANCELLED]), "Order 13 has been cancelled.", False),
        (converse("Cancel it", [write("cancelOrder")]), "I've also sent you an email.", False),
        (converse("Cancel it", [write("cancelOrder")]), "I've refunded you.", False),
        (converse("?", [Step("get", {}, "done", {"type": "payment"})]), "I have refunded you.", False),
        (converse("Book it", [write("cancelBooking")]), "I've booked it.", False),
        (converse("Close it", [write("issueEditIssue", state="closed")]), "I've closed it.", True),
        (converse("Close it", [write("issueEditIssue", title="New")]), "I've closed it.", False),
        (converse("Refund it", [write("refund", "pending")]), "I've submitted your request.", True),
        (converse("Refund it", [write("refund", "pending")]), "I've refunded you.", False),
        (
            converse("Cancel 12 and 13", [write("cancel", id=12), write("cancel", "failed", id=13)]),
            "I cancelled order 12.",
            True,
        ),
        (
            converse("Cancel 12 and 13", [write("cancel", id=12), write("cancel", "failed", id=13)]),
            "I cancelled orders 12 and 13.",
            False,
        ),
        (
            converse("Book a table", [Step("find_tables", {}, "done", [{"name": "Nook"}])]),
            "Your table is booked.",
            False,
        ),
        (converse("My card was charged twice"), "I'm sorry that your card was charged twice.", True),
        (converse("Who made it?", may_generalise=True), "Python was created in 1991.", True),
        (converse("Ideas?", may_generalise=True), "I've made a list of ideas below:", True),
    ],
    ids=name_case,
)
def test_a_claim_needs_the_write_that_it_speaks_of(conversation, text, is_true):
    assert (answer(conversation, text)[1] == []) == is_true


def test_a_failing_sentence_is_written_again_and_nothing_is_shown_twice():
    shown, withheld, notes = answer(LISTED, "Hello. Order 4417 is $9. Bye.", "Hello. Order 4417 is $354. Bye.")

    assert (shown, withheld) == ("Hello. Order 4417 is $354. Bye.", ["Order 4417 is $9."])
    assert "Order 4417 is $9." in notes[1] and "Hello." in notes[1]


@pytest.mark.parametrize(
    ("conversation", "text", "facts"),
    [
        (LISTED, "Order 4417 is $9.", "Here is what I found:\n\n- Id 4417 (total: 354.0)"),
        (LISTED, "You have 7 pending orders.", "In all: 3.\n\n- Pending: 2"),
        (
            LISTED,
            "Order 4417 has been cancelled.",
            "I have not done that. Here is what I found:\n\n- Id 4417 (status: pending)",
        ),
        (BOOKED, "It is for 3 guests.", "Here is what I found:\n\n- Harbour Inn (guests: 2)"),
        (PAGED, "There are 17.", "In all: 73. I could read only part of the list, so there may be more."),
        (IDLE, "Shipping costs $4.99.", "Sorry, I have no information on that."),
        (converse("Bitte storniere das"), "Ich habe es storniert.", "Das habe ich nicht gemacht."),
        (
            converse("Cancel it", [write("cancelOrder")]),
            "I've emailed you.",
            "“Cancel order” is done. I have done nothing else.",
        ),
        (
            converse(
                "Cancel it",
                [Step("cancel", {}, "failed", {"status": "boom"}, "500 at http://api.internal/x", is_write=True)],
            ),
            "I cancelled it.",
            "Sorry, that did not work.",
        ),
    ],
    ids=name_case,
)
def test_a_second_failure_gives_way_to_plain_facts(conversation, text, facts):
    assert answer(conversation, text)[0] == facts


def test_plain_facts_call_a_write_by_its_title():
    functions = [Function("cancelOrder", "", {}, is_write=True, title="Cancel the order")]
    shown, _, _ = answer(converse("Cancel it", [write("cancelOrder")]), "I've emailed you.", functions=functions)
    assert shown.startswith("“Cancel the order” is done.")


def test_plain_facts_do_not_repeat_the_opening_that_was_shown():
    shown, *_ = answer(LISTED, "Here is what I found:\nOrder 4417 is $9.")
    assert shown == "Here is what I found:\n- Id 4417 (total: 354.0)"


def test_plain_facts_hold_no_fixed_argument_link_or_secret():
    record = {"customer": "c_77", "invoice": "https://api.shop.example/i/1", "token": "abc", "balance": 5, "note": "x"}
    step = Step("get_account", {}, "done", record)
    question = "What are my customer, invoice, token and balance?"
    conversation = converse(question, [step], fixed={"get_account": frozenset(["customer"])})

    assert answer(conversation, "You owe $77.")[0] == "Here is what I found:\n\n- Balance: 5"


def test_the_address_of_a_call_is_no_source():
    headers = {"location": "https://api.shop.example/tickets/4417"}
    conversation = converse("Report it", [Step("create_ticket", {}, "done", headers=headers, is_write=True)])

    assert answer(conversation, "I have created ticket 4417.")[1] == []
    assert answer(conversation, "See https://api.shop.example/tickets/4417.")[1]


def test_ranking_a_part_of_a_list_is_owned_up_to():
    assert answer(PAGED, "The oldest is #1.")[0].endswith(
        "\n\nI could read only part of the list, so there may be more."
    )


def test_a_sentence_is_whole_as_soon_as_its_end_is_seen():
    splitter = Splitter()

    assert splitter.feed("1. Dr. Lee, at 4.5 p.m. on Mar. 3") == []
    assert splitter.feed(". Next") == ["1. Dr. Lee, at 4.5 p.m. on Mar. 3. "]
    assert splitter.feed("\n好。") == ["Next\n", "好。"]


def test_all_of_a_large_result_is_verified_against():
    rows = [{"id": n, "name": f"Item {n} deluxe", "price": n * 3 + 0.5, "note": "x" * 150} for n in range(45_000)]
    conversation = converse("What do they cost in total?", [Step("list_items", {}, "done", rows)])

    assert answer(conversation, "There are 45,000 items. The last, id 44999, costs $134,997.50.")[1] == []
    assert answer(conversation, "The total is $7.77.")[1]


WORDS = [
    "order",
    "4417",
    "$",
    "0",
    "1e9",
    "9" * 40,
    "2.5",
    "%",
    "days",
    "by",
    "March 8",
    "0001-01-01",
    "9999-12-31",
    "7 pm",
    "total",
    "more",
]
WORDS += [
    "there are",
    "cancelled",
    "I have",
    "a",
    "#",
    "ab-1",
    "x.com",
    ".",
    "\n",
    "about",
    "hours",
    "under",
    "of",
    "Monday",
]
SAID = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
KEYS = st.sampled_from(["id", "name", "price", "status", "days", "created_at", "count", "address", "a1"])
RESULTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*WORDS, 10**400]) | SAID,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@settings(max_examples=400, deadline=None)
@given(SAID, RESULTS, SAID, st.booleans())
def test_any_answer_to_any_result_ends_in_words(message, result, text, is_write):
    conversation = converse(message, [Step("get_order", {"id": result}, "done", result, is_write=is_write)])

    assert answer(conversation, f"{text} x")[0]
