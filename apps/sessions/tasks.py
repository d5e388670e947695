from celery import shared_task

from apps.sessions.ending import end_dead_turns


@shared_task
def sweep_turns() -> None:
    end_dead_turns()
