from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from apps.sessions.models import Call
from tests.support.model_server import calls, says
from tests.support.use_cases import switch_command


@pytest.fixture
def waiting(chat, model_server):
    model_server.script(calls("refund", order_id=42))
    turn = chat.send("Refund order 42")
    model_server.otherwise = lambda body: says("All right.")
    return turn


def test_a_write_waits_and_shows_its_exact_arguments(waiting, customer_api):
    assert waiting["status"] == "needs_confirmation"
    assert [(call["status"], call["arguments"]) for call in waiting["calls"]] == [
        ("needs_confirmation", {"order_id": 42})
    ]
    assert customer_api.received == []


def test_an_approved_write_is_sent_once_with_an_idempotency_key(chat, waiting, customer_api):
    turn = chat.confirm(waiting)
    assert chat.confirm(waiting, expect=409)["error"]["code"] == "not_waiting"
    [sent] = customer_api.received
    assert (sent.json, sent.headers["Idempotency-Key"]) == ({"order_id": 42}, turn["calls"][0]["id"])
    assert (turn["status"], turn["answer"], turn["calls"][0]["ok"]) == ("completed", "All right.", True)


def test_a_declined_write_is_not_sent_and_the_model_is_told(chat, waiting, customer_api, model_server):
    assert chat.confirm(waiting, approve=False)["calls"][0]["status"] == "declined"
    assert customer_api.received == []
    assert "declined" in model_server.last_tool_result


@pytest.mark.parametrize(
    "reply",
    [
        {"ok": False, "error": "too_late"},
        {"success": False},
        {"data": {"success": False}, "meta": {}},
        {"data": {"refundOrder": {"ok": False}}},
    ],
)
def test_a_write_that_is_refused_with_a_200_is_not_told_as_done(chat, waiting, customer_api, model_server, reply):
    customer_api.answer("POST", "/refunds", body=reply)
    model_server.otherwise = lambda body: says("I have refunded order 42.")
    answer = chat.confirm(waiting)["answer"]
    assert "did not work" in answer and "I have refunded" not in answer


def test_a_flag_in_a_part_of_the_record_does_not_undo_a_write(chat, waiting, customer_api, model_server):
    customer_api.answer("POST", "/refunds", body={"id": 7, "last_attempt": {"success": False}})
    model_server.otherwise = lambda body: says("I have refunded order 42.")
    assert chat.confirm(waiting)["answer"] == "I have refunded order 42."


def test_an_approval_expires(chat, waiting, customer_api):
    Call.unscoped.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert chat.confirm(waiting)["calls"][0]["status"] == "declined"
    assert customer_api.received == []


def test_a_new_message_withdraws_the_waiting_write(chat, waiting, customer_api):
    assert chat.send("Never mind")["status"] == "completed"
    chat.confirm(waiting, expect=409)
    assert (Call.unscoped.get().status, customer_api.received) == ("declined", [])


def test_approving_one_write_does_not_approve_the_next(chat, waiting, customer_api, model_server):
    model_server.script(calls("refund", order_id=43))
    shown = [waiting["calls"][0]["id"]]
    assert chat.confirm(waiting, calls=shown)["status"] == "needs_confirmation"
    assert chat.confirm(waiting, calls=shown, expect=409)["error"]["code"] == "other_calls_waiting"
    assert [request.json for request in customer_api.received] == [{"order_id": 42}]
    assert chat.confirm(waiting)["status"] == "completed"


def test_a_model_that_repeats_a_write_sends_it_once(chat, waiting, customer_api, model_server):
    model_server.script(calls("refund", order_id=42))
    assert chat.confirm(waiting)["status"] == "completed"
    assert len(customer_api.received) == 1


def test_a_write_that_gets_no_reply_has_an_unknown_outcome_and_is_not_retried(chat, waiting, customer_api):
    customer_api.on("POST", "/refunds", lambda request, handler: setattr(handler, "close_connection", True))
    [call] = chat.confirm(waiting)["calls"]
    assert (call["status"], call["ok"], len(customer_api.received)) == ("unknown", False, 1)


def test_a_command_switched_off_while_it_waited_is_not_sent(chat, waiting, agent, customer_api):
    switch_command(agent=agent, skill="refund", command="refund", is_on=False, actor=None)
    assert chat.confirm(waiting)["calls"][0]["status"] == "failed"
    assert customer_api.received == []


@pytest.mark.django_db(transaction=True)
def test_a_writes_intent_is_committed_before_it_is_sent(chat, waiting, customer_api):
    def look_at_the_trace(request, handler):
        status = Call.unscoped.get().status
        connection.close()
        handler.reply(status)

    customer_api.on("POST", "/refunds", look_at_the_trace)
    assert chat.confirm(waiting)["calls"][0]["result"] == "sending"
