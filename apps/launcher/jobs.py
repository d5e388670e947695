from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

WORKER_SEEN_KEY = "worker-seen"


@shared_task
def report_worker() -> None:
    """That this ran shows that the schedule, the broker and a worker all work."""
    cache.set(WORKER_SEEN_KEY, timezone.now(), timeout=None)
