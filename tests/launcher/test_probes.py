import json
import logging

import pytest
from django.core.management import call_command
from django.urls import include, path
from prometheus_client import REGISTRY

from config.logs import JsonFormatter, prepare_record
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says


def break_down(request, token):
    raise RuntimeError("A bug.")


urlpatterns = [path("broken/<token>/", break_down, name="broken"), path("", include("config.urls"))]


def test_ready_means_that_database_and_model_answer(client, db, model_server, settings):
    settings.SECURE_SSL_REDIRECT = True
    reply = client.get("/readyz", headers={"Host": "web-1.internal:8000"})
    assert (reply.status_code, reply.json()) == (200, {"database": "ready", "model": "ready"})


def test_without_a_model_the_server_is_alive_but_not_ready(client, db):
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["model"]) == (503, "stopped")
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize(
    ("token", "header", "status"),
    [("", "Bearer ", 404), ("right", "", 401), ("right", "Bearer wrong", 401), ("right", "Bearer right", 200)],
)
def test_metrics_need_the_operators_token(client, settings, token, header, status):
    settings.METRICS_TOKEN = token
    reply = client.get("/metrics", headers={"Authorization": header})
    assert reply.status_code == status
    assert (b"callboard_request_seconds" in reply.content) == (status == 200)


def test_turns_calls_and_tokens_are_counted(workspace, model_server, customer_api):
    samples = [
        ("callboard_turn_seconds_count", {"status": "completed", "error_code": ""}),
        ("callboard_call_seconds_count", {"status": "done"}),
        ("callboard_tokens_total", {"kind": "prompt"}),
    ]
    before = [REGISTRY.get_sample_value(*sample) or 0 for sample in samples]
    deploy(make_agent(workspace, make_tool(workspace, function_entry("lookup", customer_api.url))))
    model_server.script(calls("lookup"), says("Done."))
    call_command("chat", "acme/support", "Look it up")
    added = [REGISTRY.get_sample_value(*sample) - count for sample, count in zip(samples, before, strict=True)]
    assert added == [1, 1, 200]


@pytest.mark.urls(__name__)
def test_a_failure_is_logged_with_the_requests_id_but_not_its_path_or_query(client, caplog, db):
    caplog.handler.addFilter(prepare_record)
    caplog.handler.setFormatter(JsonFormatter())
    client.raise_request_exception = False
    try:
        with caplog.at_level(logging.INFO, "apps"):
            reply = client.get("/broken/s3cret/?key=s3cret")
    finally:
        caplog.handler.removeFilter(prepare_record)
    failure, request = map(json.loads, caplog.text.splitlines())
    assert failure["request_id"] == request["request_id"] == reply["X-Request-ID"]
    assert "RuntimeError: A bug." in failure["exception"]
    assert (request["route"], request["status"]) == ("broken", 500)
    assert "s3cret" not in caplog.text


def test_a_stream_is_logged_once_when_it_has_been_sent(api, workspace, model_server, caplog, transactional_db):
    deploy(make_agent(workspace))
    model_server.script(says("Hello."))
    chat = api.start()
    with caplog.at_level(logging.INFO, "apps.launcher.monitoring.observing"):
        caplog.clear()
        response = chat.stream("Hi")
        assert "turn-list" not in caplog.text
        assert b"Hello." in b"".join(response.streaming_content)
        api.client.get("/healthz")
    assert caplog.text.count("POST api:turn-list 200") == 1
