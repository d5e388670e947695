"""Gives everything that is stored about one visitor."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec

from apps.sessions.models import Session, Turn, Visitor
from apps.sessions.turns.presenting import MessageView, TurnView, present_message, present_turn
from apps.tenants.audit import Actor, record_event


class ExportedRequest(msgspec.Struct):
    call: UUID
    headers: dict[str, str] | None
    body: str


class ExportedTurn(TurnView):
    stages: list[dict[str, Any]]
    requests: list[ExportedRequest]


class ExportedSession(msgspec.Struct):
    id: UUID
    agent: str
    metadata: dict[str, Any]
    fixed_arguments: dict[str, Any]
    created_at: datetime
    messages: list[MessageView]
    turns: list[ExportedTurn]
    execution: dict[str, Any] | None


class VisitorExport(msgspec.Struct):
    id: str
    metadata: dict[str, Any]
    fixed_arguments: dict[str, Any]
    documents: list[dict[str, Any]]
    sessions: list[ExportedSession]


def export_visitor(*, visitor: Visitor, actor: Actor) -> VisitorExport:
    record_event("visitor.exported", actor=actor, subject=visitor.workspace, visitor=visitor.pk)
    sessions = visitor.sessions.select_related("agent", "execution").order_by("created_at")
    return VisitorExport(
        visitor.external_id,
        visitor.metadata,
        visitor.fixed_arguments,
        [dict(document) for document in visitor.documents.values("title", "content", "created_at")],
        list(
            map(_export_session, sessions.prefetch_related("messages", "turns__calls", "turns__messages").iterator(20))
        ),
    )


def _export_session(session: Session) -> ExportedSession:
    execution = getattr(session, "execution", None)
    return ExportedSession(
        session.pk,
        str(session.agent),
        session.metadata,
        session.fixed_arguments,
        session.created_at,
        [present_message(message) for message in session.messages.all()],
        [_export_turn(turn) for turn in session.turns.all()],
        execution and {"task": execution.task, "input": execution.input, "status": execution.status},
    )


def _export_turn(turn: Turn) -> ExportedTurn:
    requests = [
        ExportedRequest(call.pk, call.request_headers, call.request_body) for call in turn.call_list if call.url
    ]
    return ExportedTurn(**msgspec.structs.asdict(present_turn(turn)), stages=turn.stages, requests=requests)
