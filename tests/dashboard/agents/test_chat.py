import pytest

from apps.agents.models import Skill
from tests.dashboard.agents.steps import AGENT, HTMX, converse, text_of
from tests.support.api_client import read_events
from tests.support.building import make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import save_skill


@pytest.fixture
def chat(dashboard, agent):
    return f"/w/acme/chat/{dashboard.post(f'{AGENT}preview/').json()['id']}/"


def send(client, chat, message):
    """Returns the turn as it ended, and its URL."""
    *_, (_, turn) = read_events(client.post(chat, {"message": message}))
    return turn, f"{chat}{turn['id']}/"


def test_a_turn_streams_and_can_be_read_again(dashboard, chat, model_server):
    model_server.script(calls("get_weather", city="Oslo"), says("It is **21**. <script> ![x](https://a.example/x)"))
    _, url = send(dashboard, chat, "Weather in Oslo?")
    assert [name for name, _ in read_events(dashboard.get(f"{url}events/"))] == ["started", "call", "text", "ended"]
    html = dashboard.get(url).text
    assert "<strong>21</strong>" in html
    assert "<script" not in html
    assert "<img" not in html


@pytest.mark.parametrize(("button", "sent"), [({"approve": "yes"}, 1), ({}, 0)])
def test_a_write_waits_for_approval_of_its_values(dashboard, chat, model_server, customer_api, button, sent):
    model_server.script(calls("refund", order=42), says("Noted."))
    turn, url = send(dashboard, chat, "Refund order 42")
    assert "Send it with these values? order 42 Approve Decline" in text_of(dashboard.get(url))
    fields = {"call": turn["calls"][0]["id"], **button}
    list(read_events(dashboard.post(f"{url}confirm/", fields)))
    assert '"status":"completed"' in dashboard.post(f"{url}confirm/", fields).getvalue().decode()
    assert len(customer_api.received) == sent


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"result": '{"page": 2}'}, ("done", {"page": 2}, "")),
        ({"result": "The basket"}, ("done", "The basket", "")),
        ({"result": "NaN"}, ("done", "NaN", "")),
        ({"result": "No page", "is_error": "yes"}, ("failed", None, "No page")),
    ],
)
def test_a_client_function_is_given_its_result(dashboard, workspace, agent, chat, model_server, fields, outcome):
    tool = make_tool(workspace, {"name": "read_page", "type": "function", "description": "Reads the page."})
    save_skill(skill=Skill(agent=agent, tool=tool), actor=None)
    model_server.script(calls("read_page"), says("I see."))
    turn, url = send(dashboard, chat, "Where am I?")
    assert "Give result" in dashboard.get(url).text
    *_, (_, turn) = read_events(dashboard.post(f"{url}result/", {"call": turn["calls"][0]["id"], **fields}))
    assert tuple(turn["calls"][0][name] for name in ("status", "result", "error")) == outcome


def test_a_model_that_is_not_running_is_a_clear_error(dashboard, chat, settings):
    settings.MODEL_URL = ""
    assert "The model is not running" in dashboard.get(send(dashboard, chat, "Hello")[1]).text


def test_a_long_message_is_refused_in_plain_text(dashboard, chat):
    response = dashboard.post(chat, {"message": "x" * 32_001}, headers=HTMX)
    assert (response.status_code, response.text) == (400, "The message is over the limit of 32,000 characters.")


def test_the_team_cannot_speak_in_a_visitors_conversation(dashboard, agent):
    assert dashboard.post(f"/w/acme/chat/{converse(agent).pk}/", {"message": "Hi"}).status_code == 404
