"""Notices that a write which waits for approval is one that the same visitor has asked for another time."""

from datetime import datetime
from uuid import UUID

import msgspec

from apps.sessions.models import Call, CallStatus
from apps.sessions.visitors.conversations import list_own_sessions
from apps.tenants.scoping import in_workspace

# By the status of the other call, the most telling first.
WARNINGS: dict[str, str] = {
    CallStatus.DONE: "The same request has been done before. Approving does it again.",
    CallStatus.UNKNOWN: "The same request was sent before, and may have been done. Approving sends it again.",
    CallStatus.SENDING: "The same request is being sent right now. Approving sends it again.",
    CallStatus.NEEDS_TEAMMATE: "The same request is already waiting for the team. Approving asks for it twice.",
    CallStatus.NEEDS_CONFIRMATION: "The same request is open in another chat. Approve only one of them.",
}
COMPARED_WRITES = 500


class OtherCall(msgspec.Struct):
    id: UUID
    status: CallStatus
    created_at: datetime


def find_repeated(call: Call) -> OtherCall | None:
    """Looked up each time that a card is shown, since either of the two may be decided first."""
    if call.status not in (CallStatus.NEEDS_CONFIRMATION, CallStatus.NEEDS_TEAMMATE):
        return None
    # A stream shows its card after the view has left the workspace.
    with in_workspace(call.workspace_id):
        calls = Call.objects.filter(turn__session__in=list_own_sessions(call.turn.session), command=call.command)
        # Given a status or an order, SQLite would start from every call in place of this visitor's.
        calls = calls.only("workspace", "arguments", "status", "created_at", "expires_at").order_by()
        same = [
            other
            for other in calls.exclude(pk=call.pk)[:COMPARED_WRITES]
            if other.arguments == call.arguments and other.status in WARNINGS and not other.is_overdue
        ]
    other = min(same, key=lambda other: list(WARNINGS).index(other.status), default=None)
    return OtherCall(other.pk, CallStatus(other.status), other.created_at) if other else None


def describe_repeated(status: str) -> str:
    return WARNINGS[status]
