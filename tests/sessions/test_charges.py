"""Tokens that the model's server never reported still count against a budget."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.sessions.jobs import sweep_turns
from apps.sessions.models import Turn
from apps.tenants.models import Workspace
from tests.sessions.test_scripts import script_entry
from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import breaks_off, calls, fails, pause, says

pytestmark = pytest.mark.usefixtures("clock")

# About 1,000 tokens each.
QUESTION, ANSWER = "why " * 1000, "Surely. " * 500


@pytest.fixture
def ann(api, agent):
    Workspace.objects.update(visitor_daily_tokens=1000)
    return api.start(visitor={"id": "ann"})


def read_tokens():
    return Turn.unscoped.values_list("prompt_tokens", "completion_tokens").get()


def is_over_budget(chat):
    return "today's budget" in chat.api.request("POST", chat.turns, {"message": "Again"}).text


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("moment", ["before the reply", "in the reply"])
def test_a_stopped_turn_is_charged_what_the_model_read_and_wrote(ann, api, model_server, in_background, moment):
    gate = pause()
    model_server.script(says(ANSWER) + gate if moment == "in the reply" else lambda _, handler: gate.hold(handler))
    sending = in_background(ann.send, QUESTION)
    assert gate.reached.wait(10)
    api("POST", f"{ann.turns}{Turn.unscoped.get().pk}/stop/")
    turn = sending.result()

    prompt, completion = read_tokens()
    assert turn["error"]["code"] == "stopped"
    assert 1000 < prompt <= len(json.dumps(model_server.requests[0])) / 4
    assert completion == pytest.approx(len(turn["answer"]) / 4, abs=2)
    assert is_over_budget(ann)


def whole_without_usage(request, handler):
    handler.reply({"choices": [{"message": {"content": ANSWER}, "finish_reason": "stop"}]})


@pytest.mark.parametrize("reply", [says(ANSWER) + breaks_off(), says(ANSWER) + pause(), whole_without_usage])
def test_a_reply_that_breaks_off_times_out_or_has_no_usage_is_charged(ann, model_server, settings, reply):
    settings.MODEL_TIMEOUT_SECONDS = 1
    model_server.script(reply)
    ann.send(QUESTION)
    assert read_tokens() == (pytest.approx(1200, abs=200), 1000)
    assert Turn.unscoped.get().stages[-1]["details"]["is_estimate"]
    assert is_over_budget(ann)


def test_a_model_that_times_out_in_silence_is_charged_the_prompt(ann, model_server, settings):
    settings.MODEL_TIMEOUT_SECONDS = 1
    model_server.script(lambda _, handler: pause().hold(handler))
    assert ann.send(QUESTION)["error"]["code"] == "model_unavailable"
    assert read_tokens() == (pytest.approx(1200, abs=200), 0)


def test_usage_that_was_reported_is_charged_as_it_is(ann, model_server):
    model_server.script(says(ANSWER))
    ann.send(QUESTION)
    assert read_tokens() == (100, 10)
    assert not is_over_budget(ann)


def test_a_request_that_the_server_turned_down_is_free(ann, model_server):
    model_server.otherwise = lambda body: fails(503)
    ann.send(QUESTION)
    assert read_tokens() == (0, 0)
    assert not is_over_budget(ann)


def test_a_turn_whose_process_died_is_charged_once(ann, api, model_server):
    model_server.script(says(ANSWER))
    turn = ann.send(QUESTION)
    long_ago = timezone.now() - timedelta(minutes=1)
    Turn.unscoped.update(status="running", alive_at=long_ago, prompt_tokens=0, completion_tokens=0)
    sweep_turns()
    assert api("GET", f"{ann.turns}{turn['id']}/")["error"]["code"] == "interrupted"
    assert read_tokens() == (pytest.approx(1200, abs=200), 1000)
    assert is_over_budget(ann)


def test_a_script_that_a_teammate_approves_is_charged(api, workspace, dashboard, model_server):
    deploy(make_agent(workspace, make_tool(workspace, script_entry("Write a poem.", approval="teammate"))))
    Workspace.objects.update(visitor_daily_tokens=300)
    model_server.script(calls("poet"), says("It is with the team."), says("Roses are red."))
    ann = api.start(visitor={"id": "ann"})
    [call] = ann.confirm(ann.send("A poem please"))["calls"]
    dashboard.post(f"/w/acme/approvals/{call['id']}/", {"approve": ""})
    assert len(model_server.requests) == 3
    assert is_over_budget(ann)
