import threading

import pytest

from apps.core.errors import Refused
from apps.core.outbound import Cancellation, Failed
from apps.inference.conversation import Step
from apps.inference.servers.discovery import discover
from apps.inference.servers.status import model_status
from tests.support.model_server import ModelServer, calls, fails, says
from tests.support.use_cases import find_model


@pytest.mark.parametrize(
    ("trial", "strategy"),
    [(calls("get_order", id="A17"), "native"), (says("Order A17 is fine."), "staged"), (fails(400), "staged")],
)
def test_an_engines_model_is_tried_once_to_choose_the_strategy(model_server, trial, strategy):
    model_server.describe(owned_by="sglang", max_model_len=4096)
    model_server.script(trial)
    models = [discover(find_model(workspace_id, "")) for workspace_id in (1, 2)]
    assert {(model.name, model.strategy, model.context_tokens) for model in models} == {("scripted", strategy, 4096)}
    assert len(model_server.requests) == 1


def test_a_server_with_no_list_of_models_still_works(ask, model_server):
    model_server.answer("GET", "/v1/models", status=404)
    model_server.script(says("Hello."))
    assert ask("Hi").text == "Hello."


def test_two_workspaces_prompts_differ_from_their_first_words(ask, model_server, settings):
    settings.MODEL_STRATEGY = "native"
    model_server.describe(owned_by="sglang")
    model_server.otherwise = lambda body: says("Hello.")
    for workspace_id in (1, 2):
        ask("Hi", model=find_model(workspace_id, ""))
    assert len({request["cache_salt"] for request in model_server.requests}) == 2
    for request in model_server.requests:
        assert request["messages"][0]["content"].startswith(f"[{request['cache_salt']}]")
        assert request["tools"][0]["function"]["description"].startswith(f"[{request['cache_salt']}]")
        assert request["tools"][0]["function"]["strict"] is True


def test_a_later_round_starts_with_the_very_same_prompt(ask, model_server):
    model_server.script(calls("get_weather", city="Oslo"), says("Cold."))
    ask("Oslo?")
    ask("Oslo?", steps=[Step("get_weather", {"city": "Oslo"}, "done", -4)])
    first, second = model_server.requests
    assert (second["tools"], second["messages"][:2]) == (first["tools"], first["messages"])


def test_another_model_can_write_the_answers(ask, model_server, settings, request):
    request.addfinalizer((writer := ModelServer()).stop)
    settings.MODEL_API_KEY, settings.SUMMARY_MODEL_URL = "router-key", writer.url
    model_server.script(says("Not for the visitor."))
    writer.script(says("Hello."))
    assert ask("Hi").text == "Hello."
    assert "Authorization" not in writer.last.headers


def test_a_servers_status_is_whether_it_answers(model_server, settings):
    assert model_status().state == "ready"
    settings.MODEL_URL = f"{model_server.url}/loading"
    model_server.answer("GET", "/v1/loading/models", status=503)
    assert model_status().state == "failed"


def test_an_unknown_strategy_is_named(ask, model_server, settings):
    settings.MODEL_STRATEGY = "fast"
    with pytest.raises(Refused, match="CALLBOARD_MODEL_STRATEGY"):
        ask("Hi")


@pytest.mark.parametrize(("method", "path"), [("GET", "/v1/models"), ("POST", "/v1/chat/completions")])
def test_a_cancelled_request_is_neither_repeated_nor_remembered(ask, model_server, method, path):
    cancellation, is_over, respond = Cancellation(), threading.Event(), model_server.routes[method, path]
    model_server.describe(id="listed")
    model_server.on(method, path, lambda request, handler: cancellation.cancel() or is_over.wait(10))
    with pytest.raises(Failed) as caught, cancellation.applied():
        ask("Hi")
    is_over.set()
    assert caught.value.code == "cancelled"
    assert [request.path for request in model_server.received].count(path) == 1

    model_server.on(method, path, respond)
    model_server.describe(id="listed")
    model_server.script(says("Hello."))
    assert ask("Hi").text == "Hello."
    assert model_server.requests[-1]["model"] == "listed"
