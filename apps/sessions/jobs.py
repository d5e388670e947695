from celery import shared_task
from django.utils import timezone

from apps.core.concurrency.counters import forget_expired_counters
from apps.sessions.calls.team_approvals import end_overdue_calls
from apps.sessions.models import Execution
from apps.sessions.tasks.executions import list_unstarted, queue_execution
from apps.sessions.tasks.shares import run_in_share
from apps.sessions.turns.ending import DEAD_AFTER, end_dead_turns
from apps.sessions.visitors.retention import apply_retention


@shared_task
def sweep_turns() -> None:
    end_dead_turns()
    end_overdue_calls()
    # The broker may have been down, or have lost the message.
    for execution_id in list_unstarted(queued_before=timezone.now() - DEAD_AFTER).values_list("pk", flat=True):
        queue_execution(execution_id)


@shared_task
def execute(execution_id: int) -> None:
    if execution := Execution.unscoped.filter(pk=execution_id).first():
        run_in_share(execution)


@shared_task
def remove_expired() -> None:
    apply_retention()
    forget_expired_counters()
