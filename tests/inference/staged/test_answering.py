import pytest

from apps.inference.conversation import Exchange, Intent, Step
from tests.inference.conftest import WEATHER
from tests.inference.staged.conftest import write

PARIS = Step("get_weather", {"city": "Paris"}, "done", {"celsius": 21})
BOOK = write("book", "Books a table.")


def test_a_question_that_is_no_question_is_replaced(ask, small):
    small.writes("get_weather")
    small.texts.append("It is sunny.")
    outcome = ask("What's the weather?", functions=[WEATHER])
    assert (outcome.intents, outcome.text) == ([Intent("get_weather", {}, ["city"])], "Could you tell me the city?")


@pytest.mark.parametrize(
    ("outcome", "start"),
    [
        ("failed", "Sorry, that did not work."),
        ("declined", "All right, I have not"),
        ("unknown", "I sent the request"),
        ("refused", "We are closed on Mondays."),
    ],
)
def test_a_call_that_was_not_done_is_admitted_whatever_the_model_says(ask, small, outcome, start):
    small.texts += ["The table is taken."] * (outcome == "failed")
    step = Step("book", {}, outcome, error="We are closed on Mondays.", is_write=True)
    assert ask("Book it", functions=[BOOK], steps=[step]).text.startswith(start)


def test_an_answer_with_a_figure_that_no_result_holds_is_not_shown(ask, small):
    small.texts += ["It is 35 degrees.", "It is 21 degrees."]
    assert ask("Weather in Paris?", steps=[PARIS]).text == "It is 21 degrees."


def test_a_state_in_a_record_does_not_show_that_the_bot_has_done_anything(ask, small):
    order = Step("get_order", {"id": 7}, "done", {"id": 7, "status": "delivered"})
    small.texts += ["I have processed your return.", "It was delivered."]
    assert ask("I am sending order 7 back", steps=[order]).text == "It was delivered."


def test_a_follow_up_is_answered_from_the_last_result_which_its_trace_does_not_quote(ask, small, model_server):
    small.writes("other_request")
    small.texts.append("It is 21 degrees.")
    outcome = ask("How warm was that?", history=[Exchange("Marzipan weather in Paris?", [PARIS], "Mild.", number=1)])
    assert outcome.text == "It is 21 degrees."
    assert "celsius: 21" in model_server.requests[-1]["messages"][-1]["content"]
    assert [word in str(outcome.stages) for word in ("[Turn 1]", "Marzipan", "celsius")] == [True, False, False]


def test_a_scripts_prompt_sees_its_results_and_may_answer_in_json(ask, small, model_server):
    small.texts.append('{"celsius": 21}')
    assert ask('{"city": "Paris"}', steps=[PARIS], is_for_visitor=False).text == '{"celsius": 21}'
    assert all("celsius: 21" in request["messages"][-1]["content"] for request in model_server.requests)
    assert "{" not in model_server.requests[-1]["grammar"]
