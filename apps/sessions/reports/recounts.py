"""Marks the days whose turns have changed since they may have been counted."""

from collections.abc import Iterable
from datetime import date, timedelta

from django.db.models import CharField, QuerySet
from django.db.models.functions import Cast, Left
from django.utils import timezone

from apps.core.database.statements import Statement, execute_together, plan_insert
from apps.sessions.models import Recount, Turn

KEPT_DAYS = 90
# Younger turns are counted afresh each time.
SETTLED_AFTER = timedelta(minutes=20)


def note_change(turn: Turn) -> None:
    execute_together(*plan_recount(turn))


def plan_recount(turn: Turn) -> list[Statement]:
    # With time to spare for the transaction that this is part of.
    is_settled = timezone.now() - turn.created_at > SETTLED_AFTER / 2
    return _plan_marks([(turn.workspace_id, turn.created_at.date())]) if is_settled else []


def note_deletion(turns: QuerySet[Turn]) -> None:
    """Call it before they go, in the same transaction."""
    days = turns.order_by().values_list("workspace", read_day("created_at")).distinct()
    execute_together(*_plan_marks((workspace_id, date.fromisoformat(day)) for workspace_id, day in days))


def forget_old_recounts() -> None:
    """In every workspace."""
    Recount.unscoped.filter(day__lt=timezone.now().date() - timedelta(KEPT_DAYS + 1)).delete()


def read_day(column: str) -> Left:
    # Connections are in UTC. On SQLite, TruncDate would call Python once for each row.
    return Left(Cast(column, CharField()), 10)


def _plan_marks(days: Iterable[tuple[int, date]]) -> list[Statement]:
    now = timezone.now()
    marks = [Recount(workspace_id=workspace_id, day=day, changed_at=now) for workspace_id, day in sorted(days)]
    return [plan_insert(marks, unique=("workspace", "day"), update=("changed_at",))] if marks else []
