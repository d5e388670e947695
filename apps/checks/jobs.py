from celery import shared_task

from apps.checks.models import CheckRun
from apps.checks.runs import execute_run
from apps.tenants.metering.shares import in_share_of


@shared_task
@in_share_of(CheckRun)
def run_checks(run_id: int) -> None:
    execute_run(run_id)
