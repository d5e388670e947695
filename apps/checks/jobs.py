from celery import shared_task

from apps.checks.runs import execute_run


@shared_task
def run_checks(run_id: int) -> None:
    execute_run(run_id)
