from celery import shared_task
from django.utils import timezone

from apps.core.concurrency.counters import forget_expired_counters
from apps.core.concurrency.repeats import forget_old_requests
from apps.sessions.models import Execution, ExecutionStatus
from apps.sessions.tasks.executions import queue_execution
from apps.sessions.tasks.steps import run_execution
from apps.sessions.turns.expiry import DEAD_AFTER, expire_all
from apps.sessions.visitors.retention import apply_retention
from apps.tenants.metering.shares import in_share_of

# Of every workspace, since a job starts in none.
QUEUED = Execution.unscoped.filter(status=ExecutionStatus.QUEUED)


@shared_task
def sweep_turns() -> None:
    expire_all()
    # The broker may have been down, or have lost the message.
    unstarted = QUEUED.filter(created_at__lt=timezone.now() - DEAD_AFTER, workspace__is_suspended=False)
    for execution_id in unstarted.order_by("pk").values_list("pk", flat=True):
        queue_execution(execution_id)


@shared_task
@in_share_of(Execution)
def execute(execution_id: int) -> None:
    if execution := QUEUED.filter(pk=execution_id).first():
        run_execution(execution)


@shared_task
def remove_expired() -> None:
    apply_retention()
    forget_expired_counters()
    forget_old_requests()
