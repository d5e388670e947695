from celery import current_app
from django.db import transaction


def queue_job(name: str, pk: int | None) -> None:
    """By name, so that a web process loads none of the worker's libraries. The sweep makes up for one that is lost."""
    if pk:
        transaction.on_commit(lambda: current_app.send_task(f"apps.knowledge.jobs.{name}", [pk]), robust=True)
