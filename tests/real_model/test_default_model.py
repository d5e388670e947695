"""What a new user tries first. These need the default model or a better one, and take minutes on a CPU."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.real_model.conftest import PATIENCE_SECONDS
from tests.support.browser import press, send

pytestmark = pytest.mark.real_model

QUESTION = "What's the weather in New Jersey today?"


@pytest.fixture
def tab(browser):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000 // 4)
    with browser.new_context() as context:
        yield context.new_page()
    expect.set_options(timeout=None)


def list_calls(turn):
    return [(call["command"], call["arguments"]) for call in turn["calls"]]


def test_in_the_dashboard(demo, tab):
    tab.goto(demo.server.wait_for_output(r"http://\S+\?next=\S+")[0])
    send(tab, QUESTION)
    log = tab.get_by_role("region", name="Conversation")
    expect(log.locator("[data-answer]")).to_contain_text(str(demo.read_weather("New Jersey")["temperature_c"]))
    expect(log).to_contain_text("cityName=New%20Jersey")


def test_in_the_terminal(demo):
    chat = demo.callboard.run("chat", "demo/assistant", QUESTION, seconds=PATIENCE_SECONDS)
    assert "cityName=New%20Jersey" in chat.stderr
    assert str(demo.read_weather("New Jersey")["temperature_c"]) in chat.stdout


def test_a_greeting_calls_nothing(demo):
    turn = demo.start_chat()("hello")
    assert (turn["status"], turn["calls"]) == ("completed", [])


def test_a_function_defined_afterwards_against_another_server(demo):
    demo.own_api.answer("GET", "/rates/NOK", {"currency": "NOK", "per_euro": 11.42})
    definition = {
        "name": "get_exchange_rate",
        "description": "Gets today's exchange rate of a currency against the euro.",
        "api_call": {"url": f"{demo.own_api.url}/rates/{{code}}"},
        "parameters": {"properties": {"code": {"type": "string", "description": "ISO code"}}, "required": ["code"]},
    }
    demo.post("tools/", definition=definition)
    demo.post("agents/", name="teller")
    demo.post("agents/teller/skills/", tool="get_exchange_rate")
    assert "11.42" in demo.start_chat("teller", environment="draft")("What is the rate for the NOK?")["answer"]


def test_an_integration(demo):
    page = {"index": 1, "title": "Mount Kosciuszko", "extract": "Mount Kosciuszko is 2,228 metres high."}
    demo.own_api.answer("GET", "/w/api.php", {"query": {"pages": [page]}})
    demo.post("agents/guide/deployments/production/endpoints/", skill="search_wikipedia", url=demo.own_api.url)
    turn = demo.start_chat("guide")("How high is Mount Kosciuszko?")
    assert "Kosciuszko" in dict(demo.own_api.last.query)["gsrsearch"]
    assert "2,228" in turn["answer"]


def test_a_system_tool(demo):
    turn = demo.start_chat("guide")("What is your returns policy?")
    assert (turn["calls"][0]["command"], "45" in turn["answer"]) == ("search_policies", True)


def test_a_script(demo):
    [call] = demo.start_chat("guide")("Write a slogan for our tents")["calls"]
    assert (call["command"], call["ok"], bool(call["result"])) == ("write_slogan", True, True)


def test_a_customer_on_the_shop_page(demo, tab):
    def ask(message):
        send(tab, message)
        expect(turn := tab.locator(".turn").last).to_contain_text(message)
        return turn

    tab.goto(f"{demo.sample_api}/shop/")
    press(tab, "Sign in as Maya Chen")
    press(tab, "Chat")
    expect(ask("Where is order 1001?")).to_contain_text("delivered", ignore_case=True)
    expect(others := ask("Where is order 1002?")).to_contain_text("Failed")
    expect(others).not_to_contain_text("boots", ignore_case=True)

    declined = ask("Cancel order 1003")
    expect(tab.get_by_role("button", name="Decline")).to_be_visible()
    press(tab, "Decline")
    expect(declined.locator(".receipt")).to_contain_text("Declined")
    approved = ask("Please cancel order 1003 after all")
    expect(tab.get_by_role("button", name="Approve")).to_be_visible()
    press(tab, "Approve")
    tab.reload()
    expect(approved.locator(".receipt")).to_contain_text("Done")

    press(tab, "Sign out")
    expect(tab.locator(".turn")).to_have_count(0)


@pytest.mark.parametrize(
    ("opening", "replies", "answer"),
    [
        ("Please cancel my rental", ["not the Fiat, the Golf"], "VW Golf in Porto it is."),
        ("Cancel the rental in Lisbon, please", [], "Fiat 500 in Lisbon it is."),
        ("Please cancel my rental", ["never mind, I'll keep it"], "All right, I have not done that."),
    ],
)
def test_a_task_reads_an_answer_in_the_visitors_own_words(demo, opening, replies, answer):
    ask = {"ask": "Which rental?", "name": "car", "options": '["Fiat 500 in Lisbon", "VW Golf in Porto"]'}
    task = {"name": "cancel_rental", "description": "Cancels a car rental.", "in_conversation": True}
    name = f"hire-{uuid4().hex}"
    demo.post("agents/", name=name, tasks=[task | {"steps": [ask, {"say": "{car} it is."}]}])
    chat = demo.start_chat(name, environment="draft")
    assert [chat(message)["answer"] for message in (opening, *replies)][-1] == answer
