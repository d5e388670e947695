import pytest

from apps.inference.conversation import Choice, Exchange, Function, Intent, Step
from tests.inference.conftest import WEATHER, takes
from tests.inference.staged.conftest import BOOKING, CANCEL, HOTEL, SEARCH, STOCK

PARIS = Step("get_weather", {"city": "Paris"}, "done", {"celsius": 21})
ACTION = {"action": 0.9}


def test_a_call_is_written_under_a_grammar_of_the_functions(ask, small, model_server):
    small.writes("get_weather", city="Paris", days=None)
    assert ask("Weather in Paris?").choices == [Choice("get_weather", {"city": "Paris"})]
    [grammar] = [request["grammar"] for request in model_server.requests if "grammar" in request]
    assert all(name in grammar for name in ("get_weather", "get_order", "city"))


def test_a_function_that_does_not_fit_is_not_called(ask, small):
    small.odds["fit"] = {"no": 0.9}
    small.writes("get_weather", city="Paris")
    small.texts.append("I cannot tell.")
    outcome = ask("Who founded Paris?")
    assert (outcome.choices, outcome.text) == ([], "I cannot tell.")


def test_thanks_lead_to_no_call(ask, small):
    small.odds["act"] = {"chat": 0.9}
    small.texts.append("Welcome.")
    assert ask("Thanks!", history=[Exchange("Weather in Paris?", [PARIS], "21 degrees.")]).text == "Welcome."


def test_two_places_are_two_calls_and_a_double_is_one(ask, small):
    for city in ("Paris", "Rome", "Paris"):
        small.writes("get_weather", city=city)
    small.calls = ["\n".join(small.calls)]
    assert [each.arguments["city"] for each in ask("Paris and Rome?").choices] == ["Paris", "Rome"]


def test_a_server_that_ignores_the_grammar_cannot_call_what_was_not_offered(ask, small):
    small.writes("get_order", id=7, customer="Ann")
    small.texts.append("I cannot tell.")
    assert ask("Order 7 of Ann?", withheld=frozenset({"get_order"})).choices == []


def test_a_write_that_was_only_asked_about_gives_way_to_a_read(ask, small):
    small.odds["wanted"] = {"no": 0.9}
    small.writes("cancel_booking", booking_id="HB-41")
    small.writes("get_booking", booking_id="HB-41")
    outcome = ask("What would it cost to cancel HB-41?", functions=HOTEL)
    assert outcome.choices == [Choice("get_booking", {"booking_id": "HB-41"})]


def test_a_request_that_nothing_serves_is_refused_in_the_visitors_language(ask, small):
    small.odds |= {"wanted": {"no": 0.9}, "act": ACTION}
    small.writes("cancel_booking")
    outcome = ask("Bitte bestellen Sie mir ein Taxi zum Flughafen", functions=[CANCEL])
    assert (outcome.choices, outcome.intents) == ([], [])
    assert "nicht" in outcome.text


def test_a_request_outlasts_the_question_for_its_missing_value(ask, small):
    small.writes("change_booking", booking_id="HB-1", nights=4)
    small.texts.append("Which booking is it?")
    first = ask("Please make my stay 4 nights", functions=HOTEL)
    assert (first.choices, first.text) == ([], "Which booking is it?")

    small.odds["wanted"] = {"no": 0.9}
    small.writes("change_booking", booking_id="HB-41")
    history = [Exchange("Please make my stay 4 nights", answer=first.text, intents=first.intents)]
    second = ask("HB-41", functions=HOTEL, history=history)
    assert second.choices == [Choice("change_booking", {"booking_id": "HB-41", "nights": 4})]


def test_a_made_up_id_leads_to_a_search_and_the_search_to_the_call(ask, small):
    question, functions = "How many kettles are left?", [STOCK, SEARCH]
    small.writes("get_stock", product_id="P-1")
    small.writes("search_products", words="kettle")
    first = ask(question, functions=functions)
    assert first.choices == [Choice("search_products", {"words": "kettle"})]

    small.writes("get_stock", product_id="P-73")
    found = Step("search_products", {"words": "kettle"}, "done", [{"product_id": "P-73", "name": "Kettle"}])
    second = ask(question, functions=functions, steps=[found], intents=first.intents)
    assert second.choices == [Choice("get_stock", {"product_id": "P-73"})]


def test_a_search_for_nothing_is_not_made_and_its_terms_are_asked_for(ask, small):
    small.writes("get_stock")
    small.writes("search_products")
    small.texts.append("There are 12 left.")
    outcome = ask("How many are left?", functions=[STOCK, SEARCH])
    assert (outcome.choices, outcome.text) == ([], "Could you tell me the product id or words?")


def test_an_id_that_no_call_has_used_gets_its_own(ask, small):
    small.writes("get_booking", booking_id="HB-42")
    first = Step("get_booking", {"booking_id": "HB-41"}, "done", {"nights": 2})
    outcome = ask("Compare HB-41 with HB-42", functions=[BOOKING], steps=[first])
    assert outcome.choices == [Choice("get_booking", {"booking_id": "HB-42"})]


@pytest.mark.parametrize("outcome", ["done", "declined"])
def test_a_write_that_was_dealt_with_is_not_proposed_again(ask, small, outcome):
    small.odds["wanted"] = {"yes": 0.7, "no": 0.3}
    small.writes("cancel_booking", booking_id="HB-41")
    small.texts.append("Is there anything else?")
    history = [Exchange("Cancel HB-41", [Step("cancel_booking", {"booking_id": "HB-41"}, outcome)], "All right.")]
    assert ask("ok then", functions=HOTEL, history=history).choices == []


def test_one_more_is_added_to_what_the_record_has(ask, small):
    message = "One more night for HB-41, please"
    small.odds["change"] = {"more": 0.9}
    small.writes("change_booking", booking_id="HB-41", nights=1)
    first = ask(message, functions=HOTEL)
    assert first.choices == [Choice("get_booking", {"booking_id": "HB-41"})]

    small.writes("change_booking", booking_id="HB-41", nights=1)
    read = Step("get_booking", {"booking_id": "HB-41"}, "done", {"booking_id": "HB-41", "nights": 3})
    second = ask(message, functions=HOTEL, steps=[read], intents=first.intents)
    assert second.choices == [Choice("change_booking", {"booking_id": "HB-41", "nights": 4})]


def test_a_value_out_of_bounds_is_not_sent(ask, small):
    small.writes("change_booking", booking_id="HB-41", nights=12)
    outcome = ask("Make HB-41 12 nights", functions=HOTEL)
    assert (outcome.choices, outcome.text[-1]) == ([], "?")
    assert "8" in outcome.intents[0].problem


def test_a_question_that_is_no_question_is_replaced(ask, small):
    small.writes("get_weather")
    small.texts.append("It is sunny.")
    outcome = ask("What's the weather?", functions=[WEATHER])
    assert (outcome.intents, outcome.text) == ([Intent("get_weather", {}, ["city"], 0)], "Could you tell me the city?")


@pytest.mark.parametrize(
    ("outcome", "start"),
    [("failed", "Sorry, that did not work."), ("declined", "All right, I have not"), ("unknown", "I sent the request")],
)
def test_a_call_that_was_not_done_is_admitted_whatever_the_model_says(ask, small, outcome, start):
    small.texts += ["The table is taken."] * (outcome == "failed")
    book = Function("book", "Books a table.", takes(), is_write=True)
    assert ask("Book it", functions=[book], steps=[Step("book", {}, outcome)]).text.startswith(start)


def test_an_answer_with_a_figure_that_no_result_holds_is_not_shown(ask, small):
    small.texts += ["It is 35 degrees.", "It is 21 degrees."]
    assert ask("Weather in Paris?", steps=[PARIS]).text == "It is 21 degrees."


def test_each_prompt_of_a_conversation_starts_with_the_one_before(ask, small, model_server):
    small.texts += ["It is 21 degrees."]
    ask("Weather in Paris?", steps=[PARIS])
    first = model_server.requests[-1]["messages"]
    small.writes("get_weather", city="Rome")
    ask("And in Rome?", history=[Exchange("Weather in Paris?", [PARIS], "It is 21 degrees.")])
    second = model_server.requests[-1]["messages"]
    assert second[: len(first) - 1] == first[:-1]
    assert first[-1]["content"].startswith(second[len(first) - 1]["content"])


def test_a_scripts_prompt_may_answer_in_json(ask, small, model_server):
    small.texts.append('{"celsius": 21}')
    assert ask('{"city": "Paris"}', steps=[PARIS], is_for_visitor=False).text == '{"celsius": 21}'
    assert "{" not in model_server.requests[-1]["grammar"]


def test_a_search_that_gives_only_a_name_is_followed_by_a_read(ask):
    found = Step("search_products", {"words": "kettle"}, "done", [{"product_id": "P-73", "name": "Kettle"}])
    outcome = ask("Any kettles?", functions=[STOCK, SEARCH], steps=[found])
    assert outcome.choices == [Choice("get_stock", {"product_id": "P-73"})]


def test_a_name_in_the_place_of_an_id_is_searched_for(ask, small):
    search = Function("find_products", "Finds products.", takes(sku="string", name="string"))
    small.writes("get_stock", product_id="Steel Kettle")
    outcome = ask("Is the Steel Kettle in?", functions=[STOCK, search])
    assert outcome.choices == [Choice("find_products", {"name": "Steel Kettle"})]


def test_an_id_that_was_looked_for_in_the_wrong_place_is_tried_once_more(ask, small):
    lost = Step("get_stock", {"product_id": "HB-41"}, "failed", error="The API answered 404 Not Found.")
    small.writes("get_booking", booking_id="HB-41")
    first = ask("Tell me about HB-41", functions=[STOCK, BOOKING], steps=[lost])
    assert first.choices == [Choice("get_booking", {"booking_id": "HB-41"})]

    small.texts.append("It is for 2 nights.")
    found = Step("get_booking", {"booking_id": "HB-41"}, "done", {"nights": 2})
    assert ask("Tell me about HB-41", functions=[STOCK, BOOKING], steps=[lost, found]).text == "It is for 2 nights."


def test_a_number_goes_to_the_parameter_that_the_next_word_names(ask, small):
    people = {"type": "integer", "description": "How many people."}
    small.writes("find_rooms", nights=3)
    rooms = Function("find_rooms", "Finds rooms.", takes(nights="integer", guests=people))
    assert ask("A room for 3 people?", functions=[rooms]).choices == [Choice("find_rooms", {"guests": 3})]


def test_a_search_with_the_answer_to_a_question_carries_the_request_on(ask, small):
    waiting = Intent("get_stock", {}, ["product_id"], 0)
    history = [Exchange("How many are left?", answer="Of which product?", intents=[waiting])]
    small.odds["fit"] = {"no": 0.9}
    small.writes("search_products", words="kettle")
    outcome = ask("The kettle", functions=[STOCK, SEARCH], history=history)
    assert (outcome.choices, outcome.intents) == ([Choice("search_products", {"words": "kettle"})], [waiting])


def test_the_trace_of_a_request_that_was_carried_on_does_not_quote_its_first_turn(ask, small):
    waiting = Intent("get_weather", {}, ["city"], 0)
    history = [Exchange("Marzipan aside, how warm is it?", answer="Where?", intents=[waiting], number=1)]
    small.texts.append("It is 21 degrees.")
    outcome = ask("Paris", history=history, steps=[PARIS])
    assert "[Turn 1]" in str(outcome.stages)
    assert "Marzipan" not in str(outcome.stages)
