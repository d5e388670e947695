"""Leaves one workspace at most half of a worker's threads, so that its slow API holds up no one else's jobs."""

import threading
from collections import Counter, defaultdict

from celery import current_app

from apps.sessions.models import Execution
from apps.sessions.tasks.executions import queue_execution
from apps.sessions.tasks.steps import run_execution

_lock = threading.Lock()
_running: Counter[int] = Counter()
# Each workspace's executions, as an ordered set. If this process dies, the sweep queues them again.
_waiting: defaultdict[int, dict[int, None]] = defaultdict(dict)


def run_in_share(execution: Execution) -> None:
    """Runs it now, or sets it aside and queues it again when one of its workspace's ends."""
    workspace = execution.workspace_id
    with _lock:
        waiting = _waiting[workspace]
        if _running[workspace] >= max((current_app.conf.worker_concurrency or 0) // 2, 1):
            waiting[execution.pk] = None
            return
        waiting.pop(execution.pk, None)
        _running[workspace] += 1
    try:
        run_execution(execution)
    finally:
        with _lock:
            _running[workspace] -= 1
            following = next(iter(waiting), None)
            if following:
                del waiting[following]
        if following:
            queue_execution(following)
