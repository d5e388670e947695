"""A call that never left is never "unknown"."""

import pytest
from cryptography.fernet import Fernet
from django.core.management import call_command
from django.db import OperationalError, connection

from apps.core.database import outages
from apps.sessions.models import Call
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says


@pytest.fixture
def agent(workspace, customer_api, model_server):
    def make(name, method, **more):
        entry = function_entry(name, f"{customer_api.url}/{name}", method=method) | more
        return make_tool(workspace, entry, secrets={name: "s3cret"})

    tools = [make("look", "GET"), make("read", "GET", auth={"bearer": "read"})]
    tools.append(make("notify", "POST", auth={"bearer": "notify"}, approval="pre_approved"))
    tools.append(make("refund", "POST", auth={"bearer": "refund"}, approval="teammate"))
    deploy(agent := make_agent(workspace, *tools))
    model_server.otherwise = lambda body: says("All right.")
    return agent


@pytest.fixture
def lose_key(settings):
    return lambda: setattr(settings, "ENCRYPTION_KEYS", [Fernet.generate_key().decode()])


@pytest.mark.parametrize("reply", [calls("notify"), calls("look") + calls("read")], ids=["a write", "side by side"])
def test_a_secret_that_cannot_be_read(chat, model_server, customer_api, lose_key, reply):
    lose_key()
    model_server.script(reply)
    chat.api.request("POST", chat.turns, {"message": "Go"})
    assert ({call.status for call in Call.unscoped.all()}, customer_api.received) == ({"failed"}, [])


def test_a_secret_that_cannot_be_read_once_a_teammate_approves(chat, dashboard, model_server, customer_api, lose_key):
    model_server.script(calls("refund"))
    chat.confirm(chat.send("Refund"))
    lose_key()
    dashboard.post(f"/w/acme/approvals/{Call.unscoped.get().pk}/", {"approve": ""})
    assert (Call.unscoped.get().status, customer_api.received) == ("failed", [])


def test_a_write_whose_intent_could_not_be_stored(chat, model_server, customer_api, monkeypatch):
    failures = [OperationalError("database or disk is full")]

    def fail_once(execute, sql, *arguments):
        if failures and sql.lstrip().startswith("INSERT") and "chat_call" in sql:
            raise failures.pop()
        return execute(sql, *arguments)

    monkeypatch.setattr(outages, "OUTLASTED_SECONDS", 0)
    model_server.script(calls("notify"))
    with connection.execute_wrapper(fail_once):
        chat.api.request("POST", chat.turns, {"message": "Go"})
    assert (failures, Call.unscoped.get().status, customer_api.received) == ([], "failed", [])


def test_what_was_given_up_does_not_stop_a_later_rotation(agent, lose_key):
    lose_key()
    assert "Gave up 3 secrets" in call_command("key", "forget")
    assert "Encrypted 0 secrets" in call_command("key", "rotate")
