from celery import shared_task

from apps.checks.models import CheckRun
from apps.checks.runs import execute_run
from apps.tenants.scoping import in_workspace_of


@shared_task
def run_checks(run_id: int) -> None:
    with in_workspace_of(CheckRun, run_id):
        execute_run(run_id)
