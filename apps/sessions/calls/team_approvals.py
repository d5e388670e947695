"""Writes that the visitor has approved, and that wait for a teammate too. The conversation goes on meanwhile."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.core.errors import Refused
from apps.sessions.calls.runners import RUNNERS
from apps.sessions.calls.sending import Caller, store_calls
from apps.sessions.models import Call, CallStatus, TurnStatus
from apps.sessions.starting import find_session
from apps.sessions.turns.accepting import FINISHED, find_turn
from apps.sessions.turns.ending import write_recap
from apps.tenants.audit import Actor, record_event


def list_waiting(workspace_id: int) -> QuerySet[Call]:
    # Not those of a turn that is still running, whose process would store them as waiting again.
    return Call.unscoped.filter(
        workspace=workspace_id,
        status=CallStatus.NEEDS_TEAMMATE,
        expires_at__gt=timezone.now(),
        turn__status__in=FINISHED,
    )


def decide_call(*, call: Call, approve: bool, actor: Actor) -> Call:
    """Sends or declines it, once."""
    overdue_at = timezone.now() + timedelta(seconds=2 * settings.MAX_CALL_TIMEOUT_SECONDS)
    waiting = Call.unscoped.filter(pk=call.pk, status=CallStatus.NEEDS_TEAMMATE, expires_at__gt=timezone.now())
    if call.turn.status not in FINISHED or not waiting.update(status=CallStatus.SENDING, expires_at=overdue_at):
        raise Refused("not_waiting", "This action is no longer waiting for approval.", status=409)
    record_event("call.approved" if approve else "call.declined", actor=actor, subject=call, call=str(call.pk))
    turn = find_turn(find_session(call.workspace_id, call.turn.session_id), call.turn_id)
    call = turn.call_list[call.position]
    call.error = ""
    if approve:
        Caller(turn, RUNNERS, [], None).send([call])
    else:
        call.status, call.error = CallStatus.DECLINED, "The team declined, so nothing was sent."
    store_calls([call])
    write_recap(turn)
    turn.save(update_fields=["recap"])
    return call


def end_overdue_calls() -> None:
    overdue = Call.unscoped.filter(expires_at__lt=timezone.now())
    overdue.filter(status=CallStatus.NEEDS_TEAMMATE).update(
        status=CallStatus.DECLINED, error="Nobody on the team approved it in time, so nothing was sent."
    )
    # The process that was sending it for a teammate died.
    overdue.filter(status=CallStatus.SENDING).exclude(turn__status=TurnStatus.RUNNING).update(
        status=CallStatus.UNKNOWN, error="No reply was recorded, so this may or may not have happened."
    )
