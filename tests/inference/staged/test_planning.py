from dataclasses import replace

import pytest

from apps.inference.conversation import Choice, Exchange, Function, Step
from apps.inference.routing.staged.arguments import ids
from tests.inference.conftest import WEATHER
from tests.inference.staged.conftest import BOOKING, CANCEL, HOTEL, STOCK, declined, list_calls, read, write

PARIS = Step("get_weather", {"city": "Paris"}, "done", {"celsius": 21})
READ_41, CANCEL_41 = (Choice(name, {"booking_id": "HB-41"}) for name in ("get_booking", "cancel_booking"))
ROOMS = read("list_rooms", "Lists the rooms.")
HELP = replace(read("search_help", "Searches the help pages.", ["question"], question="string"), is_knowledge=True)


def test_a_call_is_written_under_a_grammar_of_the_functions(ask, small, model_server):
    small.writes("get_weather", city="Paris", days=None)
    assert ask("Weather in Paris?").choices == [Choice("get_weather", {"city": "Paris"})]
    request = model_server.requests[0]
    assert all(name in request["grammar"] for name in ("get_weather", "get_order", "city"))


def test_a_question_that_nothing_serves_leads_to_no_call(ask, small):
    small.writes("other_request")
    small.texts.append("I cannot tell.")
    outcome = ask("Who founded Paris?")
    assert (outcome.choices, outcome.text) == ([], "I cannot tell.")


@pytest.mark.parametrize(("function", "doubt", "count"), [(WEATHER, 0.001, 0), (ROOMS, 0.1, 0), (ROOMS, 0.001, 1)])
def test_a_read_is_made_only_if_it_fits_unless_it_is_a_lookup_picked_without_wavering(
    ask, small, function, doubt, count
):
    small.doubt, small.odds["fit"] = doubt, {"no": 0.9}
    small.writes(function.name, city="Paris")
    small.texts += ["I cannot tell."] * (1 - count)
    assert len(ask("Who founded Paris?", functions=[function]).choices) == count


@pytest.mark.parametrize("wishes", ["Nothing.", "Request: Do not cancel it."])
def test_thanks_or_a_no_lead_to_no_call_and_to_no_promise(ask, small, wishes):
    small.wishes = wishes
    outcome = ask("no thanks", history=[Exchange("Weather in Paris?", [PARIS], "21 degrees.")])
    assert (outcome.choices, outcome.text) == ([], "All right. I am here if you need anything else.")


def test_two_places_are_two_calls_and_a_double_is_one(ask, small):
    small.writes("get_weather", city="Paris")
    small.also("get_weather", city="Rome")
    small.also("get_weather", city="Paris")
    assert [each.arguments["city"] for each in ask("Paris and Rome?").choices] == ["Paris", "Rome"]


def test_a_server_that_ignores_the_grammar_cannot_call_what_was_not_offered(ask, small):
    small.writes("get_order", id=7, customer="Ann")
    small.texts.append("I cannot tell.")
    assert ask("Order 7 of Ann?", withheld=frozenset({"get_order"})).choices == []


def test_a_write_that_was_only_asked_about_gives_way_to_a_read(ask, small):
    small.writes("cancel_booking", booking_id="HB-41")
    assert ask("What would it cost to cancel HB-41?", functions=HOTEL).choices == [READ_41]


@pytest.mark.parametrize("wishes", ["Question:", "Question: Can you cancel HB-41?", "Question: Cancel HB-41."])
def test_a_polite_request_is_a_request_whatever_its_label(ask, small, wishes):
    small.wishes = wishes
    small.writes("cancel_booking", booking_id="HB-41")
    assert ask("Could you cancel HB-41?", functions=HOTEL).choices == [CANCEL_41]


def test_a_request_that_nothing_serves_is_refused_in_the_visitors_language(ask, small):
    small.wishes = "Request: Order a taxi."
    small.writes("other_request")
    outcome = ask("Bitte bestellen Sie mir ein Taxi zum Flughafen", functions=[CANCEL])
    assert (outcome.choices, outcome.intents) == ([], [])
    assert "nicht" in outcome.text


def test_a_request_that_the_first_calls_passed_over_gets_its_own(ask, small):
    small.wishes = "Question: What is the total of HB-40?\nRequest: Cancel HB-41."
    small.writes("get_booking", booking_id="HB-40")
    small.writes("cancel_booking", booking_id="HB-41")
    outcome = ask("What's the total of HB-40, and cancel HB-41", functions=HOTEL)
    assert outcome.choices == [Choice("get_booking", {"booking_id": "HB-40"}), CANCEL_41]


def test_a_write_that_pads_the_one_that_was_asked_for_is_left_out(ask, small):
    small.wishes = "Request: Make HB-41 4 nights."
    small.writes("change_booking", booking_id="HB-41", nights=4)
    small.also("cancel_booking", booking_id="HB-41")
    assert [each.name for each in ask("Hi, make HB-41 4 nights", functions=HOTEL).choices] == ["change_booking"]


def test_nothing_is_deleted_unless_the_visitor_says_so(ask, small, model_server):
    delete = write("delete_ticket", "Deletes a ticket.", ["id"], id="integer")
    edit = write("edit_ticket", "Edits a ticket.", ["id"], id="integer", state="string")
    small.wishes = "Request: Close ticket 4."
    small.writes("edit_ticket", id=4, state="closed")
    assert ask("close ticket 4", functions=[delete, edit]).choices == [
        Choice("edit_ticket", {"id": 4, "state": "closed"})
    ]
    assert "delete_ticket" not in model_server.requests[-1]["grammar"]


def test_a_read_that_shares_no_word_with_the_question_gives_way_to_one_that_does(ask, small):
    functions = [read("list_extras", "Lists the extras."), ROOMS]
    small.writes("list_extras")
    small.writes("list_rooms")
    assert ask("Which rooms take dogs?", functions=functions).choices == [Choice("list_rooms", {})]


def test_an_id_that_no_call_has_used_gets_its_own(ask, small):
    small.writes("get_booking", booking_id="HB-41")
    small.writes("get_booking", booking_id="HB-42")
    outcome = ask("How does HB-41 compare with HB-42?", functions=[BOOKING])
    assert [each.arguments["booking_id"] for each in outcome.choices] == ["HB-41", "HB-42"]


def test_a_request_outlasts_the_question_for_its_missing_value_and_a_digression(turn, small):
    small.wishes = "Request: Make my stay 4 nights."
    small.writes("change_booking", booking_id="HB-1", nights=4)
    first = turn("Please make my stay 4 nights", HOTEL)
    assert (first.steps, first.answer) == ([], "Could you tell me the booking id?")

    small.writes("change_booking", booking_id="HB-41")
    second = turn("HB-41", HOTEL, history=[first, Exchange("Is there a pool?", answer="I do not know.")])
    assert list_calls(second) == [("change_booking", {"booking_id": "HB-41", "nights": 4})]


def test_the_answer_to_a_question_needs_no_request_of_its_own(turn, small):
    small.wishes = "Request: Cancel my stay."
    small.writes("cancel_booking")
    first = turn("Cancel my stay", HOTEL)
    small.wishes = "Question:"
    small.writes("get_booking", booking_id="HB-41")
    assert list_calls(turn("HB-41", HOTEL, history=[first])) == [("cancel_booking", {"booking_id": "HB-41"})]


def test_a_write_that_was_made_is_not_proposed_again(turn, small):
    small.wishes = "Request: Cancel HB-41."
    small.writes("cancel_booking", booking_id="HB-41")
    first = turn("Cancel HB-41", HOTEL)
    small.writes("cancel_booking", booking_id="HB-41")
    small.texts.append("Is there anything else?")
    assert turn("ok then", HOTEL, history=[first]).steps == []


def test_a_write_that_was_declined_may_be_asked_for_after_all(turn, small):
    small.wishes = "Request: Cancel HB-41."
    small.writes("cancel_booking", booking_id="HB-41")
    first = declined(turn("Cancel HB-41", HOTEL))
    small.writes("cancel_booking", booking_id="HB-41")
    assert list_calls(turn("Sorry, yes, cancel it", HOTEL, history=[first])) == list_calls(first)


def test_an_id_that_was_looked_for_in_the_wrong_place_is_tried_once_more(ask, small):
    lost = Step("get_stock", {"product_id": "HB-41"}, "failed", error="The API answered 404 Not Found.")
    small.writes("get_booking", booking_id="HB-41")
    assert ask("Tell me about HB-41", functions=[STOCK, BOOKING], steps=[lost]).choices == [READ_41]

    small.texts.append("It is for 2 nights.")
    found = Step("get_booking", {"booking_id": "HB-41"}, "done", {"nights": 2})
    assert ask("Tell me about HB-41", functions=[STOCK, BOOKING], steps=[lost, found]).text == "It is for 2 nights."


def test_each_prompt_for_calls_starts_with_the_one_before_and_has_no_result(ask, small, model_server):
    small.writes("get_weather", city="Paris")
    ask("Weather in Paris?")
    small.writes("get_weather", city="Rome")
    ask("And in Rome?", history=[Exchange("Weather in Paris?", [PARIS], "It is mild.")])
    first, second = (request["messages"] for request in model_server.requests if "grammar" in request)
    assert second[: len(first)] == first
    assert "celsius" not in str(second)


@pytest.mark.parametrize(
    ("message", "written", "names"),
    [
        ("Do you take dogs?", "other_request", ["search_help"]),
        ("Can I still cancel HB-41?", "get_booking", ["get_booking", "search_help"]),
        ("When does HB-41 start?", "get_booking", ["get_booking"]),
    ],
)
def test_the_help_pages_get_what_nothing_else_serves_and_questions_of_policy(ask, small, message, written, names):
    small.writes(written, booking_id="HB-41")
    choices = ask(message, functions=[*HOTEL, HELP]).choices
    assert [each.name for each in choices] == names
    assert all(each.arguments == {"question": message} for each in choices if each.name == "search_help")


def test_with_no_passage_the_bot_says_that_it_has_no_answer(turn, small):
    small.writes("search_help", question="dogs")
    assert (
        turn("Do you take dogs?", [WEATHER, HELP], {"search_help": []}).answer
        == "Sorry, I have no information on that."
    )


TRACKER = [
    read("list_issues", "Lists issues.", ["owner", "repo"], owner="string", repo="string"),
    read("get_issue", "Gets an issue.", ["owner", "repo", "index"], owner="string", repo="string", index="integer"),
    write("create_issue", "Creates an issue.", ["owner", "repo"], owner="string", repo="string", title="string"),
    write(
        "edit_issue",
        "Edits.",
        ["owner", "repo", "index"],
        owner="string",
        repo="string",
        index="integer",
        state="string",
    ),
]


def test_a_message_with_a_things_number_is_offered_only_what_takes_one(ask, small, model_server):
    small.writes("get_issue", owner="acme", repo="shop-4", index=0)
    outcome = ask("Who has issue 4 in shop?", functions=TRACKER, instructions="The owner is acme.")
    assert outcome.choices == [Choice("get_issue", {"owner": "acme", "repo": "shop", "index": 4})]
    assert [each.name in model_server.requests[0]["grammar"] for each in TRACKER] == [False, True, False, True]


def test_a_statement_is_a_request_and_a_new_thing_needs_the_visitors_name_for_it(ask, small):
    small.writes("create_issue", owner="acme", repo="shop", title="New Issue")
    outcome = ask("I'd like to file an issue in shop", functions=TRACKER, instructions="The owner is acme.")
    assert (outcome.choices, outcome.intents[0].missing) == ([], ["title"])


def test_a_write_gives_way_to_one_that_is_named_for_the_requests_verb(ask, small, model_server):
    upgrade = write("upgrade_booking", "Gives a better room.", ["booking_id"], booking_id="string")
    small.wishes = "Request: Upgrade HB-41."
    small.writes("cancel_booking", booking_id="HB-41")
    small.writes("upgrade_booking", booking_id="HB-41")
    assert [each.name for each in ask("Upgrade HB-41", functions=[*HOTEL, upgrade]).choices] == ["upgrade_booking"]
    assert "cancel_booking" not in model_server.requests[-1]["grammar"]


def test_a_task_is_offered_beside_the_functions_that_take_the_messages_number(ask, small):
    order = read("get_order", "Gets an order.", ["order_id"], order_id="integer")
    task = Function("cancel_order", "Cancels an order.", {}, is_write=True, is_task=True)
    small.wishes = "Request: Cancel order 1004."
    small.writes("cancel_order")
    assert [each.name for each in ask("Please cancel my order 1004", functions=[order, task]).choices] == [
        "cancel_order"
    ]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("Parking for vans", ["search_help"]),
        ("I am not sure which car park is right for my van", ["search_help"]),
        ("Great, thanks", []),
        ("that all sounds good", []),
    ],
)
def test_a_mere_subject_is_looked_up_in_the_help_pages(ask, small, message, names):
    small.wishes = "Nothing."
    small.texts += [] if names else ["Hello."]
    assert [each.name for each in ask(message, functions=[*HOTEL, HELP]).choices] == names


@pytest.mark.parametrize("wish", ["Question: Can you help me cancel HB-41?", "Question: Is HB-41 cancellable?"])
def test_a_statement_is_a_request_though_the_model_words_it_as_a_question(ask, small, wish):
    small.wishes = wish
    small.writes("cancel_booking", booking_id="HB-41")
    assert ask("Hello. I want to cancel HB-41 (the big, white room)", functions=HOTEL).choices == [CANCEL_41]


def test_a_write_whose_only_value_is_the_visitors_address_stands_unless_it_would_set_it(ask, small):
    reset = write("reset_password", "Resets a password.", ["email"], email="string")
    small.wishes = "Request: Reset the password."
    small.writes("reset_password", email="kim@mail.example")
    outcome = ask("My email is kim@mail.example. Reset my password", functions=[*HOTEL, reset])
    assert outcome.choices == [Choice("reset_password", {"email": "kim@mail.example"})]


def test_only_the_ends_of_a_pasted_table_are_read_for_ids(ask, small, monkeypatch):
    asked = []
    monkeypatch.setattr(ids, "find_code_kind", lambda sheet, code: asked.append(code) or "")
    small.writes("get_booking", booking_id="HB-41")
    small.writes("get_booking", booking_id="HB-41")
    table = " ".join(f"X-{number}" for number in range(1000, 1400))
    assert ask(f"{table} What about HB-41?", functions=[BOOKING]).choices[0] == READ_41
    assert {"X-1000", "HB-41"} <= set(asked) and "X-1200" not in asked
