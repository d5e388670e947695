"""The Celery worker, with the schedule beside it."""

import logging
import warnings
from typing import Any

from celery import beat, signals
from celery.exceptions import SecurityWarning
from django.core.cache import cache

from apps.core.tracing.spans import start_tracing
from config.celery import app

logger = logging.getLogger(__name__)


class SharedScheduler(beat.Scheduler):
    """Every worker keeps the schedule, so that none is special. The first to reach each run sends it."""

    def setup_schedule(self) -> None:
        super().setup_schedule()
        # Due at once, or a worker that keeps being restarted would never reach the sweep that makes up for it.
        for entry in self.schedule.values():
            entry.last_run_at -= entry.schedule.run_every

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        seconds_to_next = entry.schedule.is_due(entry.last_run_at).next
        try:
            is_first = cache.add(f"schedule:{entry.task}:{entry.name.replace(' ', '-')}", 1, 0.9 * seconds_to_next)
        except Exception as error:
            # Anything that got past here, such as a full disk, would end the schedule's thread and leave the worker up.
            logger.warning("Skipped %s, since the cache is not answering: %s", entry.name, error)
            return
        if is_first:
            super().apply_entry(entry, producer)

    # Each run connects afresh, so that a broker that is down cannot end the schedule's thread.
    producer = None


def work(*, threads: int) -> int:
    """Runs until SIGTERM or Ctrl-C, lets running jobs finish, and returns the exit status."""
    # Celery warns about root for the sake of pickled messages, which it is not set to accept.
    warnings.simplefilter("ignore", SecurityWarning)
    signals.setup_logging.connect(_keep_django_logging)
    start_tracing()
    app.conf.worker_concurrency = max(threads, 1)
    worker = app.Worker(pool="threads", quiet=True, without_heartbeat=True, without_mingle=True)
    beat.EmbeddedService(app, thread=True, scheduler_cls=SharedScheduler).start()
    worker.start()
    return worker.exitcode or 0


def _keep_django_logging(**signal: Any) -> None:
    """Celery leaves logging alone when anything listens for this signal."""
