"""Exports and erases what is stored about a visitor, and removes what has been kept long enough."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.core.errors import Refused
from apps.core.fields import storable
from apps.sessions.models import Document, Session, Turn, Visitor
from apps.sessions.turns.presenting import TurnView, present_turn
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import Workspace

ROWS_AT_ONCE = 200
# A preview of an unsaved tool holds the secrets that were typed for it.
KEEP_TRIALS = timedelta(days=1)


class ExportedSession(msgspec.Struct):
    id: UUID
    agent: str
    metadata: dict[str, Any]
    created_at: datetime
    turns: list[TurnView]


class VisitorExport(msgspec.Struct):
    id: str
    metadata: dict[str, Any]
    fixed_arguments: dict[str, Any]
    documents: list[dict[str, Any]]
    sessions: list[ExportedSession]


def find_visitor(workspace: Workspace, external_id: str) -> Visitor:
    if not (visitor := Visitor.unscoped.filter(workspace=workspace, external_id=storable(external_id)).first()):
        raise Refused("unknown_visitor", "Nothing is stored about a visitor with that id.", field="id", status=404)
    return visitor


def export_visitor(*, visitor: Visitor, actor: Actor) -> VisitorExport:
    record_event("visitor.exported", actor=actor, subject=visitor.workspace, visitor=visitor.pk)
    sessions = visitor.sessions.select_related("agent").prefetch_related("turns__calls").order_by("created_at")
    return VisitorExport(
        visitor.external_id,
        visitor.metadata,
        visitor.fixed_arguments,
        [dict(document) for document in visitor.documents.values("title", "content", "created_at")],
        [
            ExportedSession(s.pk, str(s.agent), s.metadata, s.created_at, [present_turn(t) for t in s.turns.all()])
            for s in sessions.iterator(20)
        ],
    )


@transaction.atomic
def erase_visitor(*, visitor: Visitor, actor: Actor) -> None:
    """Removes their conversations, calls, executions, documents and metadata."""
    # By row number: their own id may be an email address, which must not outlive them in the log.
    record_event("visitor.erased", actor=actor, subject=visitor.workspace, visitor=visitor.pk)
    visitor.delete()


def apply_retention() -> None:
    now = timezone.now()
    _delete_in_batches(Session.unscoped.filter(agent=None, created_at__lt=now - KEEP_TRIALS))
    for workspace_id, days in Workspace.objects.exclude(retention_days=None).values_list("pk", "retention_days"):
        is_old = Q(workspace=workspace_id, created_at__lt=now - timedelta(days=days or 0))
        _delete_in_batches(Turn.unscoped.filter(is_old))
        _delete_in_batches(Document.unscoped.filter(is_old).exclude(visitor=None, session=None))
        # One that started a task stays until the task's own session has gone.
        has_tasks = Exists(Session.unscoped.filter(origin=OuterRef("pk")))
        _delete_in_batches(Session.unscoped.filter(is_old, ~has_tasks, turns=None))
        _delete_in_batches(Visitor.unscoped.filter(is_old, sessions=None, documents=None))


def _delete_in_batches(rows: QuerySet[Any]) -> None:
    """Each batch is a short transaction, so that chats go on in between."""
    while batch := list(rows.order_by().values_list("pk", flat=True)[:ROWS_AT_ONCE]):
        rows.model.unscoped.filter(pk__in=batch).only("pk").delete()
