"""Notices that a write which waits for approval is one that the same visitor has asked for another time."""

from datetime import datetime
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from apps.sessions.models import Call, CallStatus
from apps.sessions.models.calls import WAITING
from apps.sessions.visitors.conversations import list_own_sessions

# A write in one of these has happened, or may. The most telling comes first.
IN_EFFECT = (CallStatus.DONE, CallStatus.UNKNOWN, CallStatus.SENDING, CallStatus.NEEDS_TEAMMATE)
COMPARED_WRITES = 100


class OtherCall(msgspec.Struct):
    id: UUID
    status: CallStatus
    created_at: datetime


def find_same_write(call: Call) -> Call | None:
    """In any of the visitor's conversations."""
    same = [other for other in _list_namesakes(call, IN_EFFECT) if other.arguments == call.arguments]
    return min(same, key=lambda other: IN_EFFECT.index(CallStatus(other.status)), default=None)


def update_repeats(call: Call) -> None:
    """Once the team has decided on a write, those like it that still wait say so."""
    for other in _list_namesakes(call, WAITING):
        if other.arguments == call.arguments:
            other.repeats = find_same_write(other)
            other.save(update_fields=["repeats"])


def find_repeated(call: Call) -> OtherCall | None:
    """While a write waits for approval: the same one, if it has been sent before or is waiting too."""
    other = call.repeats if call.status in WAITING else None
    if other is None or other.status not in IN_EFFECT:
        return None
    return OtherCall(other.pk, CallStatus(other.status), other.created_at)


def describe_repeated(status: str) -> str:
    """What an approval card says of another request for the same write, which has this status."""
    if status == CallStatus.DONE:
        return "The same request has been done before. Approving does it again."
    if status == CallStatus.UNKNOWN:
        return "The same request was sent before, and may have been done. Approving sends it again."
    return "The same request is already waiting for the team. Approving asks for it twice."


def _list_namesakes(call: Call, statuses: tuple[str, ...]) -> QuerySet[Call]:
    calls = Call.objects.filter(turn__session__in=list_own_sessions(call.turn.session).values("pk"))
    calls = calls.filter(command=call.command, status__in=statuses).exclude(pk=call.pk).order_by("-created_at")
    return calls.only("workspace", "turn", "command", "arguments", "status", "created_at")[:COMPARED_WRITES]
