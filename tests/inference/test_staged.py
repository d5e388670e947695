import json
import math

import pytest

from apps.inference.conversation import Choice, Exchange, Function, Step
from tests.inference.conftest import WEATHER, takes
from tests.support.model_server import pause, says

SEARCH = Function("search_products", "Finds products.", takes(["words"], words="string"))
STOCK = Function("get_stock", "Counts what is left.", takes(["product_id"], product_id="integer"))
BOOK = Function("book", "Books a table.", takes(["date"], date="string", seats={"type": "integer", "maximum": 8}))
PARIS = Step("get_weather", {"city": "Paris"}, "done", {"celsius": 21})


@pytest.fixture(autouse=True)
def small_model(model_server, settings):
    settings.MODEL_STRATEGY = "staged"
    model_server.describe(owned_by="llamacpp")


def writes(value):
    return says(json.dumps(value))


def believes(share):
    """Answers a yes-or-no question with this probability of yes."""
    odds = [{"token": "Yes", "logprob": math.log(share)}, {"token": " no", "logprob": math.log(1 - share)}]
    choice = {
        "message": {"content": "No"},
        "finish_reason": "length",
        "logprobs": {"content": [{"top_logprobs": odds}]},
    }
    return lambda request, handler: handler.reply({"choices": [choice]})


YES, NO = believes(0.9), believes(0.02)


def stage_names(outcome):
    return [stage.name for stage in outcome.stages if stage.name != "shortlist"]


def test_a_call_is_chosen_confirmed_and_filled_under_a_grammar(ask, model_server):
    model_server.script(writes("get_weather"), YES, writes({"city": "Paris", "days": None}))
    assert ask("Weather in Paris?").choices == [Choice("get_weather", {"city": "Paris"})]
    choice, confirmation, filling = model_server.requests
    assert choice["response_format"]["json_schema"]["schema"]["enum"] == ["get_weather", "get_order", "none"]
    assert filling["response_format"]["json_schema"]["schema"]["required"] == ["city", "days"]
    assert filling["messages"][0] == confirmation["messages"][0]


def test_a_function_that_does_not_fit_is_declined(ask, model_server):
    model_server.script(NO, says("I cannot tell."))
    outcome = ask("Who founded Paris?", functions=[WEATHER])
    assert (outcome.choices, outcome.text) == ([], "I cannot tell.")


def test_the_shortlists_favourite_wins_when_it_fits_better_than_the_models(ask, model_server):
    model_server.script(writes("get_order"), believes(0.4), YES, writes({"city": "Paris"}))
    assert ask("Weather in Paris?").choices == [Choice("get_weather", {"city": "Paris"})]


def test_a_greeting_goes_straight_to_the_answer(ask, model_server):
    model_server.script(says("Hi!"))
    assert stage_names(ask("Hello!")) == ["answer"]


@pytest.mark.parametrize("city", [None, "London", "the weather"])
def test_a_bare_request_is_asked_about_whatever_the_model_makes_up(ask, model_server, city):
    model_server.script(YES, writes({"city": city}), says("Which city?"))
    outcome = ask("What's the weather?", functions=[WEATHER])
    assert (outcome.choices, outcome.text) == ([], "Which city?")


def test_a_question_that_is_no_question_is_replaced(ask, model_server):
    model_server.script(YES, writes({"city": None}), says("It is sunny."))
    assert ask("What's the weather?", functions=[WEATHER]).text == "Could you tell me the city?"


@pytest.mark.parametrize(("verdict", "arguments"), [(YES, {"city": "Oslo", "days": 7}), (NO, {"city": "Oslo"})])
def test_a_value_that_was_not_said_is_kept_only_if_it_follows(ask, model_server, verdict, arguments):
    model_server.script(YES, writes({"city": "Oslo", "days": 7}), verdict)
    assert ask("Oslo, this week", functions=[WEATHER]).choices == [Choice("get_weather", arguments)]


def test_a_made_up_id_leads_to_a_search_and_the_search_to_the_call(ask, model_server):
    question, functions = "How many kettles are left?", [STOCK, SEARCH]
    model_server.script(writes("get_stock"), YES, writes({"product_id": 2}))
    model_server.script(writes("search_products"), writes({"words": "kettle"}))
    assert ask(question, functions=functions).choices == [Choice("search_products", {"words": "kettle"})]
    found = Step("search_products", {"words": "kettle"}, "done", [{"id": 73}])
    model_server.script(believes(0.6), writes("get_stock"), YES, writes({"product_id": 73}))
    assert ask(question, functions=functions, steps=[found]).choices == [Choice("get_stock", {"product_id": 73})]


def test_a_stray_comma_is_left_out_of_a_value(ask, model_server):
    model_server.script(YES, writes({"city": "Paris,"}))
    assert ask("Weather in Paris?", functions=[WEATHER]).choices == [Choice("get_weather", {"city": "Paris"})]


def test_a_function_that_has_run_twice_is_not_chosen_again(ask, model_server):
    model_server.script(NO, writes("get_weather"), says("21 degrees."))
    steps = [PARIS, Step("get_weather", {"city": "Paris", "days": 2}, "done", {"celsius": 21})]
    assert stage_names(ask("Weather in Paris?", steps=steps)) == ["review", "choose", "answer"]


def test_two_places_are_two_calls(ask, model_server):
    model_server.script(YES, writes({"calls": [{"city": "Paris"}, {"city": "Rome"}]}))
    assert [each.arguments["city"] for each in ask("Paris and Rome?", functions=[WEATHER]).choices] == ["Paris", "Rome"]


def test_a_model_that_starts_repeating_a_call_is_hung_up_on(ask, model_server):
    model_server.script(YES, says('{"calls":[{"city":"Paris"},{"city":"Paris"},') + (gate := pause()))
    assert ask("Paris, and be quick", functions=[WEATHER]).choices == [Choice("get_weather", {"city": "Paris"})]
    assert gate.hung_up.wait(5)


@pytest.mark.parametrize(("message", "cities"), [("Rome, and be quick", ["Rome"]), ("Oslo and Rome", ["Oslo", "Rome"])])
def test_a_second_call_with_only_defaults_is_made_only_if_they_were_asked_for(ask, model_server, message, cities):
    city = {"type": "string", "description": "Defaults to 'Oslo'."}
    model_server.script(YES, writes({"calls": [{"city": "Oslo"}, {"city": "Rome"}]}))
    outcome = ask(message, functions=[Function("get_weather", "Gets the weather.", takes(["city"], city=city))])
    assert [each.arguments["city"] for each in outcome.choices] == cities


def test_a_second_call_with_a_value_that_nobody_said_is_dropped(ask, model_server):
    model_server.script(YES, writes({"calls": [{"city": "Paris"}, {"city": "Lyon"}]}), YES)
    assert ask("Paris, and be quick", functions=[WEATHER]).choices == [Choice("get_weather", {"city": "Paris"})]


@pytest.mark.parametrize(("message", "is_free"), [("Oslo for 3 days", False), ("Oslo please", True)])
def test_an_optional_parameter_that_the_message_names_cannot_be_null(ask, model_server, message, is_free):
    model_server.script(YES, writes({"city": "Oslo"}))
    ask(message, functions=[WEATHER])
    days = model_server.requests[-1]["response_format"]["json_schema"]["schema"]["properties"]["days"]
    assert ({"type": "null"} in days.get("anyOf", [])) == is_free


@pytest.mark.parametrize(("message", "count"), [("Write to Ann at Acme", 0), ("Write to Ann@acme.com.", 1)])
def test_an_email_address_is_used_only_as_it_was_given(ask, model_server, message, count):
    model_server.script(YES, writes({"to": "ann@acme.com"}), says("Which address?"))
    assert len(ask(message, functions=[Function("send", "Sends mail.", takes(["to"], to="string"))]).choices) == count


def test_a_second_call_that_only_swaps_the_values_is_dropped(ask, model_server):
    move = Function("move", "Moves money.", takes(["source", "target"], source="integer", target="integer"))
    model_server.script(YES, writes({"calls": [{"source": 1, "target": 2}, {"source": 2, "target": 1}]}))
    assert ask("Move between 1 and 2", functions=[move]).choices == [Choice("move", {"source": 1, "target": 2})]


def test_a_follow_up_does_not_repeat_the_earlier_call(ask, model_server):
    model_server.script(writes("get_weather"), YES, writes({"calls": [{"city": "Paris"}, {"city": "Rome"}]}))
    outcome = ask("and in Rome?", history=[Exchange("Weather in Paris?", [PARIS], "21 degrees.")])
    assert outcome.choices == [Choice("get_weather", {"city": "Rome"})]


def test_a_relative_date_is_worked_out_in_the_visitors_time_zone(ask, model_server):
    model_server.script(YES, writes({"date": "2027-01-02"}))
    assert ask("A table tomorrow", functions=[BOOK]).choices == [Choice("book", {"date": "2027-01-02"})]
    assert '"tomorrow" is 2027-01-02' in model_server.requests[-1]["messages"][-1]["content"]


def test_a_value_out_of_bounds_gets_one_repair_and_then_a_question(ask, model_server):
    model_server.script(YES, *[writes({"date": "2027-01-02", "seats": 12})] * 2)
    outcome = ask("12 seats tomorrow", functions=[BOOK])
    assert (outcome.choices, stage_names(outcome)) == ([], ["confirm", "fill", "repair"])
    assert outcome.text.endswith("?")


def test_the_answer_reads_the_result_from_the_prefix_that_the_review_left(ask, model_server):
    model_server.script(YES, says("21 degrees."))
    assert ask("Weather in Paris?", steps=[PARIS]).text == "21 degrees."
    review, answer = (request["messages"][-1]["content"].rpartition("\n")[0] for request in model_server.requests)
    assert review == answer
    assert '{"celsius":21}' in answer


@pytest.mark.parametrize(
    ("outcome", "start"),
    [("failed", "Sorry, that did not work."), ("declined", "All right, I have not"), ("unknown", "I sent the request")],
)
def test_a_call_that_was_not_done_is_admitted_whatever_the_model_says(ask, model_server, outcome, start):
    model_server.script(says("All done!"))
    assert ask("Book it", steps=[Step("book", {}, outcome)]).text.startswith(start)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("returns policy", "returns policy"),
        ("Our policy: goods must come back unused, boxed and within thirty days", "What is your returns policy?"),
    ],
)
def test_a_search_is_for_what_was_asked(ask, model_server, written, sent):
    policies = Function("search_policies", "Searches the policies on returns.", takes(["text"], text="string"))
    model_server.script(YES, writes({"text": written}))
    outcome = ask("What is your returns policy?", functions=[policies])
    assert outcome.choices == [Choice("search_policies", {"text": sent})]


@pytest.mark.parametrize(
    ("message", "kind", "value"),
    [
        ("Records over 2.5 million", "integer", 2_500_000),
        ("Records of 5%", "number", 0.05),
        ("The NBA records", "string", "NBA"),
        ("Records at 2:30 PM", "string", "14:30:00"),
        ("Records in Canadian dollars", "string", "CAD"),
        ("Old records of Jordan", "string", "Jordan"),
    ],
)
def test_a_value_that_was_said_in_another_form_needs_no_check(ask, model_server, message, kind, value):
    records = Function("get_records", "Gets NBA records, such as Jordan's.", takes(["value"], value=kind))
    model_server.script(YES, writes({"value": value}))
    assert ask(message, functions=[records]).choices == [Choice("get_records", {"value": value})]
