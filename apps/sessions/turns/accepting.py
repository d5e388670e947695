"""Starts turns and takes them up again. A turn that comes back as the caller's to run goes to `run_turn`."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core.errors import Refused
from apps.core.fields import storable
from apps.core.prepared import Prepared
from apps.sessions.calls.sending import settle, store_calls
from apps.sessions.models import CallStatus, Session, Turn, TurnStatus
from apps.sessions.models.turns import REMEMBERED_TURNS
from apps.sessions.turns.ending import end_if_dead, end_unfinished
from apps.sessions.turns.limits import admit_turn, count_finished
from apps.tools.calling.results import Result

FINISHED = (TurnStatus.COMPLETED, TurnStatus.FAILED)


def accept_message(*, session: Session, message: str, idempotency_key: str = "") -> tuple[Turn, bool]:
    """Stores the message. Returns its turn, and False if the key has been seen and the turn is not to run again."""
    message = storable(message)
    _check_message(message, idempotency_key)
    if turn := _find_repeat(session, message, idempotency_key):
        return turn, False
    rows = _latest_turns.all(session.pk)
    turn = Turn(session=session, number=rows[0][0] + 1 if rows else 1, message=message, idempotency_key=idempotency_key)
    turn.call_list = []
    is_clear = not rows or rows[0][1] in FINISHED
    if is_clear:
        turn.history = [row[2:] for row in reversed(rows)]
    if is_clear or _make_way(session.turns.get(number=rows[0][0])):
        turn.admission = admit_turn(session)
        with suppress(IntegrityError):
            turn.insert()
            return turn, True
        count_finished(turn, tokens=0)
    # Another request got there first. If that was this same message, its turn is the answer.
    if repeat := _find_repeat(session, message, idempotency_key):
        return repeat, False
    raise Refused("turn_running", "The last message is still being answered. Wait for its answer.", status=409)


@transaction.atomic
def confirm_calls(*, turn: Turn, approve: bool, call_ids: Collection[Any] | None = None) -> Turn:
    """Approves or declines the waiting calls, once. `call_ids`, if given, must be exactly those that wait."""
    _resume(turn, TurnStatus.NEEDS_CONFIRMATION)
    waiting = [call for call in turn.call_list if call.status == CallStatus.NEEDS_CONFIRMATION]
    if call_ids is not None and set(map(str, call_ids)) != {str(call.id) for call in waiting}:
        raise Refused("other_calls_waiting", "Those are not the calls that are waiting for approval.", status=409)
    for call in waiting:
        if not approve:
            call.status, call.error = CallStatus.DECLINED, "The visitor declined, so nothing was sent."
        elif call.expires_at and call.expires_at < timezone.now():
            call.status, call.error = CallStatus.DECLINED, "The approval came too late, so nothing was sent."
        else:
            call.status = CallStatus.READY
    store_calls(waiting)
    return turn


def give_client_result(*, turn: Turn, call_id: Any, result: Any = None, error: str = "") -> Turn:
    """Takes what the client's function returned, or its error."""
    outcome = Result(outcome="failed" if error else "done", value=result, error=error)
    return give_client_results(turn=turn, results={str(call_id): outcome})


@transaction.atomic
def give_client_results(*, turn: Turn, results: Mapping[str, Result]) -> Turn:
    _resume(turn, TurnStatus.NEEDS_CLIENT_RESULT)
    waiting = {str(call.id): call for call in turn.call_list if call.status == CallStatus.NEEDS_CLIENT_RESULT}
    for call_id, result in results.items():
        if (call := waiting.get(call_id)) is None:
            raise Refused("unknown_call", "No call with that id is waiting for a result.", field="call", status=409)
        ms = round((timezone.now() - call.created_at).total_seconds() * 1000)
        settle(call, replace(result, ms=min(ms, 2**31 - 1)))
    store_calls(list(waiting.values()))
    return turn


def request_stop(turn: Turn) -> None:
    """The process that runs the turn notices within a second or so. A call under way is left to finish."""
    Turn.unscoped.filter(pk=turn.pk, status=TurnStatus.RUNNING).update(is_stop_requested=True)


def rate_turn(turn: Turn, feedback: str) -> None:
    """`feedback` is "up", "down", or "" to take it back."""
    Turn.unscoped.filter(pk=turn.pk).update(feedback=feedback)


def find_turn(session: Session, turn_id: Any) -> Turn:
    try:
        turn = session.turns.get(pk=turn_id)
    except (Turn.DoesNotExist, ValidationError):
        raise Refused("unknown_turn", "There is no such turn in this conversation.", status=404) from None
    end_if_dead(turn)
    return turn


@Prepared
def _latest_turns(session_id: Any) -> QuerySet[Turn, Any]:
    turns = Turn.unscoped.filter(session=session_id).reverse()
    return turns.values_list("number", "status", "message", "recap", "answer")[:REMEMBERED_TURNS]


def _check_message(message: str, idempotency_key: str) -> None:
    if not message.strip():
        raise Refused("empty_message", "The message is empty.", field="message")
    if len(message) > settings.MAX_MESSAGE_CHARACTERS:
        text = f"The message is over the limit of {settings.MAX_MESSAGE_CHARACTERS:,} characters."
        raise Refused("message_too_long", text, field="message")
    if len(idempotency_key) > 200 or not idempotency_key.isprintable():
        raise Refused("bad_idempotency_key", "An Idempotency-Key is up to 200 printable characters.")


def _find_repeat(session: Session, message: str, idempotency_key: str) -> Turn | None:
    turn = session.turns.filter(idempotency_key=idempotency_key).first() if idempotency_key else None
    if turn and turn.message != message:
        raise Refused("idempotency_key_reused", "That Idempotency-Key was used for another message.", status=409)
    return turn


def _make_way(last: Turn) -> bool:
    """A new message ends a turn that was waiting for the visitor, and whatever it waited to send stays unsent."""
    if last.is_paused:
        return end_unfinished(last, status=TurnStatus.COMPLETED)
    return last.status in FINISHED or end_if_dead(last)


def _resume(turn: Turn, status: TurnStatus) -> None:
    # Of two requests at once, only one changes the row, so only one goes on to send anything.
    if not Turn.unscoped.filter(pk=turn.pk, status=status).update(status=TurnStatus.RUNNING, alive_at=timezone.now()):
        wanted = "approval" if status == TurnStatus.NEEDS_CONFIRMATION else "a result"
        raise Refused("not_waiting", f"This turn is not waiting for {wanted}.", status=409)
    turn.refresh_from_db(fields=[field.name for field in Turn._meta.fields if not field.is_relation])
    turn.call_list = list(turn.calls.all())
