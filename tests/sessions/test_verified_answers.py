"""An answer states only what the conversation or a result holds, whatever the model."""

import pytest

from apps.core.database.versions import to_canonical_json
from apps.sessions.models import Turn
from apps.tenants.scoping import in_workspace
from apps.workspace_files.exporting.workspaces import export_workspace
from tests.dashboard.agents.steps import AGENT, draft_fields
from tests.support.api_client import read_events
from tests.support.building import deploy, make_agent
from tests.support.model_server import calls, fails, says


@pytest.fixture
def weather(customer_api):
    customer_api.answer("GET", "/weather", {"city": "Oslo", "celsius": 7, "station": "x9"})


def list_stages():
    return [stage["name"] for stage in Turn.unscoped.order_by("number").last().stages]


def test_a_true_answer_costs_no_further_request_or_stage(chat, model_server, weather):
    model_server.script(calls("get_weather", city="Oslo"), says("It is 7 degrees."))

    assert chat.send("Weather in Oslo?")["answer"] == "It is 7 degrees."
    assert (len(model_server.requests), "verify" in list_stages()) == (2, False)


def test_a_false_sentence_is_never_streamed_and_is_written_again(chat, model_server, weather):
    model_server.script(
        calls("get_weather", city="Oslo"), says("Cold. It is 9 degrees. Bye."), says("It is 7 degrees.")
    )

    texts = [data["text"] for name, data in read_events(chat.stream("Weather in Oslo?")) if name == "text"]

    assert texts == ["Cold. ", "It is 7 degrees."]
    assert "It is 9 degrees." in model_server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("again", [says("It is 8 celsius."), fails()])
def test_plain_facts_take_the_place_of_a_second_failure(chat, model_server, weather, again):
    model_server.script(calls("get_weather", city="Oslo"), says("It is 9 celsius."), again)

    assert chat.send("How warm is it?")["answer"] == "Here is what I found:\n\n- Celsius: 7"


def test_a_claim_before_its_call_is_dropped_and_the_call_still_waits(chat, model_server):
    model_server.script(says("Sure. I have refunded it. Anything else?") + calls("refund", order_id=4))

    turn = chat.send("Refund order 4")

    assert (turn["status"], turn["answer"].strip()) == ("needs_confirmation", "Sure.")


@pytest.mark.parametrize(("status", "answer"), [(200, "I have refunded it."), (422, "Sorry, that did not work.")])
def test_a_write_is_reported_only_if_it_worked(chat, api, model_server, customer_api, status, answer):
    customer_api.answer("POST", "/refunds", {}, status=status)
    model_server.script(calls("refund", order_id=4))
    model_server.otherwise = lambda body: says("I have refunded it.")
    turn = chat.send("Refund order 4")

    assert api("POST", f"{chat.turns}{turn['id']}/confirm/", {"approve": True})["answer"] == answer
    assert (chat.send("Did that work?")["answer"] == "I have refunded it.") == (status == 200)


def test_why_this_call_shows_what_was_withheld(chat, model_server, dashboard):
    model_server.otherwise = lambda body: says("I have created ticket 4417.")
    turn = chat.send("It is broken")

    page = dashboard.get(f"/w/acme/turns/{turn['id']}/stages/").text

    assert turn["answer"] == "I have not done that."
    assert "Withheld from the visitor:</span> I have created ticket 4417." in page
    assert "Said instead:</span> I have not done that." in page


@pytest.mark.parametrize("way", ["the setting", "no skills"])
def test_general_knowledge_lifts_the_check_on_values_but_not_on_actions(api, agent, workspace, model_server, way):
    if way == "the setting":
        assert api("PATCH", "agents/support/", {"general_knowledge": True})["general_knowledge"] is True
        assert "general_knowledge" in str(api("GET", "agents/support/diff/?from=1&to=draft"))
        agent.refresh_from_db()
    else:
        agent = make_agent(workspace, name="plain")
    deploy(agent)
    model_server.otherwise = lambda body: says("Water boils at 100 degrees. I've sent you an email.")

    assert api.start(agent.name).send("Tell me")["answer"] == "Water boils at 100 degrees. I have not done that."


def test_the_setting_is_in_a_release_and_an_export_only_when_it_is_on(agent, dashboard):
    def is_stated():
        agent.refresh_from_db()
        with in_workspace(agent.workspace_id):
            [exported] = export_workspace(agent.workspace)["agents"]
            return "general_knowledge" in to_canonical_json(agent.read_draft()), "general_knowledge" in exported

    assert is_stated() == (False, False)
    dashboard.post(AGENT, draft_fields(agent, general_knowledge="on"))
    assert is_stated() == (True, True)
