"""Ends turns truthfully, also those that nobody will finish."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.inference.answers.fitting import fit_reply
from apps.sessions.calls.sending import store_calls, to_step
from apps.sessions.models import CallStatus, Turn, TurnStatus
from apps.sessions.reports.metrics import count_turn

# A live process marks its turns every few seconds, however long the model takes.
DEAD_AFTER = timedelta(seconds=settings.RECOVERY_SECONDS)
RECAP_BYTES = 2_000

LEFT_OPEN = {
    CallStatus.SENDING: (CallStatus.UNKNOWN, "No reply was recorded, so this may or may not have happened."),
    CallStatus.NEEDS_CLIENT_RESULT: (CallStatus.UNKNOWN, "The client gave no result."),
    CallStatus.NEEDS_CONFIRMATION: (CallStatus.DECLINED, "It was not approved, so nothing was sent."),
    CallStatus.READY: (CallStatus.FAILED, "The turn ended first, so nothing was sent."),
}


def wrap_up(turn: Turn) -> None:
    """Settles the calls that are still open, and writes the recap that later turns read."""
    for call in turn.call_list:
        if call.status in LEFT_OPEN:
            call.status, call.error = LEFT_OPEN[CallStatus(call.status)]
    write_recap(turn)
    count_turn(turn)


def write_recap(turn: Turn) -> None:
    turn.recap = [
        [
            s.name,
            s.arguments,
            s.outcome,
            None if s.value is None else fit_reply(s.value, RECAP_BYTES, turn.message),
            s.error,
        ]
        for s in map(to_step, turn.chosen_calls)
    ]


@transaction.atomic
def end_unfinished(turn: Turn, **fields: Any) -> bool:
    """Ends a turn that no process is running. Returns False if someone took it up in the meantime."""
    if not Turn.unscoped.filter(pk=turn.pk, status=turn.status, alive_at=turn.alive_at).update(**fields):
        return False
    turn.refresh_from_db(fields=list(fields))
    turn.call_list = list(turn.calls.all())
    wrap_up(turn)
    store_calls(turn.call_list)
    turn.save(update_fields=["recap"])
    return True


def end_if_dead(turn: Turn) -> bool:
    if turn.status != TurnStatus.RUNNING or timezone.now() - turn.alive_at < DEAD_AFTER:
        return False
    error = "The server stopped while it was answering. Send the message again."
    return end_unfinished(turn, status=TurnStatus.FAILED, error_code="interrupted", error=error)


def end_dead_turns() -> int:
    dead = Turn.unscoped.filter(status=TurnStatus.RUNNING, alive_at__lt=timezone.now() - DEAD_AFTER)
    return sum(end_if_dead(turn) for turn in dead)
