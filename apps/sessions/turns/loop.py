"""The turn: ask the model, make the calls it chose, and ask again until it answers."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from contextvars import copy_context
from datetime import timedelta
from functools import partial

import msgspec
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.core.database.outages import OUTAGE, explain_outage, outlast_outage
from apps.core.errors import Refused
from apps.core.fields import storable
from apps.core.prepared import update_row
from apps.inference.conversation import Exchange, Stage, Step
from apps.sessions.calls.runners import RUNNERS
from apps.sessions.calls.sending import Caller, Replay, store_calls, to_step
from apps.sessions.models import CallStatus, Turn, TurnStatus
from apps.sessions.turns.ending import wrap_up
from apps.sessions.turns.events import CallChanged, Ended, Event, Started, Text, wait_for_turn
from apps.sessions.turns.heartbeat import keep_alive
from apps.sessions.turns.limits import count_finished
from apps.tenants.scoping import in_workspace

# How long the model goes on for a visitor whose stream dropped and who has not come back.
WAIT_FOR_LISTENER = timedelta(seconds=60)
OUTCOME_FIELDS = (
    *("status", "answer", "error_code", "error", "rounds", "recap"),
    *("stages", "prompt_tokens", "completion_tokens", "ms"),
)

# What a turn does: hold the conversation, unless it is a task's.
Work = Callable[[Caller], Generator[Event, None, TurnStatus]]

logger = logging.getLogger(__name__)


def run_turn(turn: Turn, *, replay: Replay | None = None, work: Work | None = None) -> Generator[Event, None, None]:
    """Runs a turn until it ends or has to wait. Closing the generator early still finishes and stores it."""
    # In a context of its own, because between steps the thread belongs to whoever reads the stream.
    with in_workspace(turn.workspace_id):
        advance = partial(copy_context().run, next, _run(turn, replay, work or _converse), None)
    with keep_alive(turn):
        try:
            while event := advance():
                yield event
        except GeneratorExit:
            dropped_at = timezone.now()
            while advance():
                if timezone.now() - max(dropped_at, turn.followed_at or dropped_at) > WAIT_FOR_LISTENER:
                    turn.is_stop_requested = True


def finish_turn(turn: Turn, *, replay: Replay | None = None) -> Turn:
    return wait_for_turn(run_turn(turn, replay=replay))


def _run(turn: Turn, replay: Replay | None, work: Work) -> Iterator[Event]:
    started = time.monotonic()
    stages: list[Stage] = []
    yield Started(turn)
    try:
        turn.status = yield from work(Caller(turn, RUNNERS, stages, replay))
    except Refused as refusal:
        turn.status, turn.error_code, turn.error = TurnStatus.FAILED, refusal.code, refusal.message
        if cause := refusal.details.get("cause"):
            logger.warning("Turn %s failed: %s", turn.pk, cause)
    except OUTAGE as error:
        outage = explain_outage(error)
        turn.status, turn.error_code, turn.error = TurnStatus.FAILED, outage.code, outage.message
    except Exception:
        logger.exception("Turn %s failed.", turn.pk)
        turn.status, turn.error_code = TurnStatus.FAILED, "internal_error"
        turn.error = "Something went wrong in Callboard. The operator's log has the details."
    ms_before = turn.ms
    turn.ms += math.ceil((time.monotonic() - started) * 1000)
    _sum_up(turn, stages)
    outlast_outage(_store, turn, ms_before)
    yield Ended(turn)


def _converse(caller: Caller) -> Generator[Event, None, TurnStatus]:
    turn, runtime = caller.turn, caller.runtime
    while True:
        if waiting_for := (yield from _make_calls(caller)):
            return waiting_for
        history = [
            Exchange(message, [Step(*step) for step in recap], answer) for message, recap, answer in turn.history
        ]
        current = Exchange(turn.message, [to_step(call) for call in turn.chosen_calls])
        known_calls, may_call = len(turn.call_list), turn.rounds < settings.MAX_ROUNDS
        for item in caller.ask_model(
            runtime.catalogue, runtime.instructions, current, history=history, may_call=may_call
        ):
            if isinstance(item, str):
                text = storable(item)
                turn.answer += text
                yield Text(text, len(turn.answer))
            elif may_call:
                yield CallChanged(caller.plan(item.name, item.arguments))
        if len(turn.call_list) == known_calls:
            return TurnStatus.COMPLETED
        turn.rounds += 1


def _make_calls(caller: Caller) -> Generator[Event, None, TurnStatus | None]:
    """Sends the calls that are ready. Returns what the turn has to wait for, if anything."""
    calls = caller.turn.call_list
    # Reads wait too, so that a round's calls keep their order.
    if any(call.status == CallStatus.NEEDS_CONFIRMATION for call in calls):
        return TurnStatus.NEEDS_CONFIRMATION
    if ready := [call for call in calls if call.status == CallStatus.READY]:
        caller.check_not_stopped()
        known_calls = len(calls)
        caller.send(ready)
        yield from map(CallChanged, ready + calls[known_calls:])
    if any(call.status == CallStatus.NEEDS_CLIENT_RESULT for call in calls):
        return TurnStatus.NEEDS_CLIENT_RESULT
    return None


def _sum_up(turn: Turn, stages: list[Stage]) -> None:
    turn.stages += msgspec.to_builtins(stages)
    turn.prompt_tokens += sum(stage.prompt_tokens for stage in stages)
    turn.completion_tokens += sum(stage.completion_tokens for stage in stages)
    if not turn.is_paused:
        wrap_up(turn)
    count_finished(turn, tokens=sum(stage.prompt_tokens + stage.completion_tokens for stage in stages))


def _store(turn: Turn, ms_before: int) -> None:
    with transaction.atomic(savepoint=False):
        # Each store adds to `ms`. So a repeated one cannot undo an approval that came since, and ask for it again.
        if update_row(turn, OUTCOME_FIELDS, status=TurnStatus.RUNNING, ms=ms_before):
            store_calls(turn.call_list)
            return
    # It is stored already, or was taken for dead, and that stands. No row is left if the conversation was erased.
    with suppress(Turn.DoesNotExist):
        turn.refresh_from_db(fields=OUTCOME_FIELDS)
        turn.call_list = list(turn.calls.all())
