"""A turn whose database goes away for a moment."""

from datetime import timedelta

import psycopg
import pytest
from celery.exceptions import OperationalError as BrokerError
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from apps.core.database import outages
from apps.core.database.statements import fetch_rows
from apps.sessions.calls.waits import confirm_calls
from apps.sessions.models import Call, Session, Turn
from apps.sessions.turns import loop, states
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.expiry import expire_all
from config.celery import app
from tests.support.api_client import read_events
from tests.support.model_server import calls, says

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outages, "PAUSE_SECONDS", 0)


def failing(statement, times=1, after=0):
    """Fails the queries that start with `statement`, once `after` of them have passed."""
    outcomes = [False] * after + [True] * times

    def run(execute, sql, *more):
        if sql.strip().removeprefix("WITH step0 AS (").startswith(statement) and outcomes and outcomes.pop(0):
            raise OperationalError("server closed the connection unexpectedly")
        return execute(sql, *more)

    return connection.execute_wrapper(run)


def test_the_api_answers_503_with_a_time_to_retry(chat, api):
    with failing("SELECT"):
        response = api.request("POST", chat.turns, {"message": "Hello"})
    assert (response.status_code, response["Retry-After"], response.json()["error"]["code"]) == (
        503,
        "2",
        "unavailable",
    )


@pytest.mark.parametrize("read", [Turn.unscoped.count, lambda: fetch_rows("SELECT 0")[0][0]], ids=["orm", "plain"])
def test_a_connection_that_the_server_closed_is_not_used(workspace, read):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL's connections are pooled.")
    connection.close()
    with psycopg.connect(**connection.get_connection_params()) as other:
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        assert other.execute(f"SELECT pg_terminate_backend(pid, 10000) {others}").rowcount
    assert read() == 0


def test_a_transaction_is_not_begun_on_a_connection_that_broke_earlier(workspace):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL's connections break.")
    with pytest.raises(OperationalError), connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert outages.outlast_outage(transaction.atomic(Turn.unscoped.count)) == 0


def test_an_answer_is_stored_once_the_database_is_back(chat, model_server):
    model_server.script(says("Hello."))
    with failing('UPDATE "chat_turn"', times=3):
        assert chat.send("Hi")["status"] == "completed"
    assert Turn.unscoped.get().answer == "Hello."


@pytest.mark.parametrize(
    ("statement", "stores_before"),
    [('INSERT INTO "chat_call"', 0), ('UPDATE "chat_call"', 1)],
    ids=["intent", "result"],
)
def test_a_write_is_recorded_once_the_database_is_back(chat, model_server, customer_api, statement, stores_before):
    model_server.script(calls("refund", order_id=42), says("Refunded."))
    waiting = chat.send("Refund order 42")
    with failing(statement, times=3, after=stores_before):
        turn = chat.confirm(waiting)
    assert (turn["status"], Call.unscoped.get().status, len(customer_api.received)) == ("completed", "done", 1)


def test_a_turn_that_cannot_read_its_history_says_why_it_failed(chat, model_server):
    model_server.script(says("Hello."))
    chat.send("Hi")
    turn, _ = accept_message(session=Session.unscoped.get(), message="Again")
    with failing("SELECT message"):
        assert loop.finish_turn(turn).error_code == "unavailable"


def test_a_repeated_store_does_not_ask_for_an_approval_again(chat, model_server, monkeypatch):
    store = states._store_outcome

    def lose_the_reply(turn, *more):
        monkeypatch.setattr(states, "_store_outcome", store)
        store(turn, *more)
        confirm_calls(turn=Turn.unscoped.get(), approve=True)
        store(turn, *more)

    monkeypatch.setattr(states, "_store_outcome", lose_the_reply)
    model_server.script(calls("refund", order_id=42))
    chat.send("Refund order 42")
    assert (Turn.unscoped.get().status, Call.unscoped.get().status) == ("running", "ready")


def test_a_turn_that_was_taken_for_dead_sends_no_write_and_stays_failed(chat, model_server, customer_api):
    model_server.script(calls("refund", order_id=42), says("It failed."))
    chat.send("Refund order 42")
    turn = confirm_calls(turn=Turn.unscoped.get(), approve=True)
    turn.alive_at = timezone.now() - timedelta(minutes=1)
    turn.save(update_fields=["alive_at"])
    expire_all()
    assert loop.finish_turn(turn).error_code == Turn.unscoped.get().error_code == "interrupted"
    assert (customer_api.received, Call.unscoped.get().status) == ([], "failed")


def test_a_resumed_stream_waits_for_the_database(chat, api, model_server):
    model_server.script(says("Hello."))
    turn = chat.send("Hi")
    with failing('SELECT "chat_call"', times=3, after=1):
        *_, last = read_events(api.request("GET", f"{chat.turns}{turn['id']}/", Accept="text/event-stream"))
    assert last == ("ended", turn)


def test_a_stream_that_follows_an_approval_waits_for_the_database(chat, api, model_server, customer_api):
    model_server.script(calls("refund", order_id=42), says("Refunded."))
    turn = chat.send("Refund 42")
    path = f"{chat.turns}{turn['id']}/confirm/"
    response = api.request("POST", path, {"approve": True}, Accept="text/event-stream")
    with failing('SELECT "chat_message"', times=2):
        *_, (_, ended) = read_events(response)
    assert (ended["status"], len(customer_api.received)) == ("completed", 1)


@pytest.mark.parametrize("statement", ['SELECT "chat_turn"', 'SELECT "chat_call"'])
def test_an_mcp_client_that_approved_hears_the_outcome_once_the_database_is_back(agent, api, customer_api, statement):
    def post(**message):
        headers = {"Mcp-Session-Id": "asks-1"}
        return api.client.post("/mcp/support", {"jsonrpc": "2.0", **message}, "application/json", headers=headers)

    events = read_events(post(id=1, method="tools/call", params={"name": "refund", "arguments": {"order_id": 42}}))
    _, question = next(events)
    post(id=question["id"], result={"action": "accept", "content": {"approve": True}})
    with failing(statement, times=2):
        [(_, reply)] = events
    assert (reply["result"]["isError"], len(customer_api.received)) == (False, 1)


def test_the_api_answers_503_when_a_job_cannot_be_queued(agent, api, monkeypatch):
    def refuse(*job):
        raise BrokerError("Connection refused.")

    monkeypatch.setattr(app, "send_task", refuse)
    api("POST", "agents/support/checks/", {"name": "greets", "turns": [{"message": "Hello"}]})
    assert api("POST", "agents/support/check-runs/", {}, expect=503)["error"]["code"] == "unavailable"
