"""Leaves one workspace at most half of a worker's threads, so that its slow jobs hold up no one else's."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import wraps

from celery import current_app

from apps.tenants.models import WorkspaceOwned
from apps.tenants.scoping import get_workspace_id, in_workspace_of

# Takes the id of its row.
Job = Callable[[int], None]

_lock = threading.Lock()
_running: Counter[int] = Counter()
# Each workspace's jobs, by name and row, as an ordered set.
_waiting: defaultdict[int, dict[tuple[str, int], None]] = defaultdict(dict)


def in_share_of(model: type[WorkspaceOwned]) -> Callable[[Job], Job]:
    """Runs a job inside its row's workspace: now, or queued again once another job of that workspace ends."""

    def decorate(job: Job) -> Job:
        @wraps(job)
        def run(pk: int) -> None:
            with in_workspace_of(model, pk):
                if _take_thread(workspace_id := get_workspace_id(), (f"{job.__module__}.{job.__name__}", pk)):
                    try:
                        job(pk)
                    finally:
                        _pass_thread_on(workspace_id)

        return run

    return decorate


def _take_thread(workspace_id: int, job: tuple[str, int]) -> bool:
    with _lock:
        if _running[workspace_id] >= max((current_app.conf.worker_concurrency or 0) // 2, 1):
            _waiting[workspace_id][job] = None
            return False
        _waiting[workspace_id].pop(job, None)
        _running[workspace_id] += 1
        return True


def _pass_thread_on(workspace_id: int) -> None:
    with _lock:
        _running[workspace_id] -= 1
        if following := next(iter(_waiting[workspace_id]), None):
            del _waiting[workspace_id][following]
    if following:
        name, pk = following
        current_app.send_task(name, [pk])
