"""An accepted message is never lost."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.sessions.jobs import sweep_turns
from apps.sessions.models import Call, Turn
from apps.sessions.turns import loop
from tests.support.api_client import read_events
from tests.support.model_server import calls, pause, says

on_real_transactions = pytest.mark.django_db(transaction=True)


@pytest.fixture
def died_while_sending(chat, model_server):
    """What a process leaves behind when it is killed in the middle of a write."""
    model_server.script(calls("refund", order_id=42))
    turn = chat.send("Refund order 42")
    Turn.unscoped.update(status="running", alive_at=timezone.now() - timedelta(minutes=1))
    Call.unscoped.update(status="sending", expires_at=None)
    return turn


def test_a_retry_with_the_same_key_gets_the_same_turn(chat, model_server, customer_api):
    model_server.script(calls("get_weather", city="Oslo"), says("Cold."))
    first = chat.send("Weather in Oslo?", Idempotency_Key="k1")
    assert chat.send("Weather in Oslo?", Idempotency_Key="k1") == first
    assert len(customer_api.received) == 1


def test_a_key_cannot_be_used_for_another_message(chat, model_server):
    model_server.script(says("Hi."))
    chat.send("hello", Idempotency_Key="k1")
    assert chat.send("goodbye", Idempotency_Key="k1", expect=409)["error"]["code"] == "idempotency_key_reused"


@on_real_transactions
def test_a_dropped_stream_finishes_and_resumes_where_it_broke(chat, api, model_server):
    model_server.script(says("First. ") + (gate := pause()) + says("Second. Third."))
    response = chat.stream("Count")
    events = read_events(response)
    (_, turn), (_, first) = next(events), next(events)
    gate.release()
    response.close()

    path = f"{chat.turns}{turn['id']}/"
    rest = list(
        read_events(api.request("GET", path, Accept="text/event-stream", Last_Event_ID=str(len(first["text"]))))
    )
    assert first["text"] + "".join(data["text"] for name, data in rest if name == "text") == "First. Second. Third."
    assert rest[-1][1]["status"] == "completed"


@on_real_transactions
def test_a_resumed_stream_follows_a_turn_that_is_still_running(chat, api, model_server, in_background):
    model_server.script(says("First. ") + (gate := pause()) + says("Second."))
    sending = in_background(chat.send, "Count")
    assert gate.reached.wait(10)
    events = read_events(api.request("GET", f"{chat.turns}{Turn.unscoped.get().pk}/", Accept="text/event-stream"))
    assert [next(events)[0], next(events)] == ["started", ("text", {"text": "First. "})]
    gate.release()
    assert list(events)[-1] == ("ended", sending.result())


@on_real_transactions
def test_the_model_is_let_go_once_nobody_has_listened_for_a_while(chat, model_server, monkeypatch):
    monkeypatch.setattr(loop, "WAIT_FOR_LISTENER", timedelta())
    model_server.script(calls("get_weather", city="Oslo"), says("Never read."))
    response = chat.stream("Weather in Oslo?")
    next(read_events(response))
    response.close()
    assert (Turn.unscoped.get().error_code, len(model_server.requests)) == ("stopped", 1)


@on_real_transactions
def test_a_second_message_waits_for_the_first(chat, model_server, in_background):
    model_server.script((gate := pause()) + says("Hello."))
    sending = in_background(chat.send, "First")
    assert gate.reached.wait(10)
    assert chat.send("Second", expect=409)["error"]["code"] == "turn_running"
    gate.release()
    assert sending.result()["answer"] == "Hello."


@on_real_transactions
def test_a_stopped_turn_keeps_what_was_said(chat, api, model_server, in_background):
    model_server.script(says("First. ") + (gate := pause()) + says("Second."))
    sending = in_background(chat.send, "Count")
    assert gate.reached.wait(10)
    path = f"{chat.turns}{Turn.unscoped.get().pk}/"
    next(data for name, data in read_events(api.request("GET", path, Accept="text/event-stream")) if name == "text")
    api("POST", f"{path}stop/")
    assert (sending.result()["answer"], sending.result()["error"]["code"]) == ("First. ", "stopped")


@on_real_transactions
@pytest.mark.parametrize("asked_of", ["this process", "another process"])
@pytest.mark.parametrize("silent", ["before its headers", "after its headers"])
def test_stop_hangs_up_on_a_silent_model(chat, api, model_server, in_background, asked_of, silent):
    gate = pause()
    model_server.script(gate + says("Late.") if silent == "after its headers" else lambda request, h: gate.hold(h))
    sending = in_background(chat.send, "Hello")
    assert gate.reached.wait(10)
    if asked_of == "this process":
        api("POST", f"{chat.turns}{Turn.unscoped.get().pk}/stop/")
    else:
        Turn.unscoped.update(is_stop_requested=True)
    assert gate.hung_up.wait(10)
    assert (sending.result()["error"]["code"], len(model_server.requests)) == ("stopped", 1)


def test_a_turn_whose_process_died_ends_visibly_when_it_is_read(chat, api, died_while_sending):
    turn = api("GET", f"{chat.turns}{died_while_sending['id']}/")
    assert (turn["status"], turn["error"]["code"], turn["calls"][0]["status"]) == ("failed", "interrupted", "unknown")


def test_the_sweep_ends_dead_turns_and_leaves_live_ones(chat, api, died_while_sending):
    live = Turn.unscoped.create(session_id=api.start().session["id"], workspace=Turn.unscoped.get().workspace, number=1)
    sweep_turns()
    assert dict(Turn.unscoped.values_list("status", "pk"))["running"] == live.pk
    assert Turn.unscoped.exclude(pk=live.pk).get().status == "failed"


def test_the_next_message_after_a_death_is_answered_and_knows_of_the_write(
    chat, died_while_sending, model_server, customer_api
):
    model_server.script(says("I cannot tell."))
    assert chat.send("Did it work?")["status"] == "completed"
    assert "may or may not" in model_server.last_tool_result
    assert customer_api.received == []
