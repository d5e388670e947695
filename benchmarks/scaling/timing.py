import time
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from apps.sessions.reports.statistics import tally
from benchmarks.scaling.jobs import Job, list_jobs
from benchmarks.scaling.workspace import grow
from tests.safety.rows import fill_workspace
from tests.support.model_server import ModelServer, says

SMALL_TURNS, SMALL_TOOLS = 1000, 50
SMALL_SESSION_TURNS, LARGE_SESSION_TURNS = 20, 200
TRIES = 5
MOST_SECONDS = 10
MOST_SLOWER = 3


def compare(turns: int, tools: int, only: str) -> None:
    model = ModelServer()
    model.otherwise = lambda body: says("Hello.")
    settings.MODEL_URL, settings.ALLOWED_HOSTS = model.url, ["testserver"]
    workspace = fill_workspace("shop", "https://api.example")
    grow(workspace.rows, turns=range(SMALL_TURNS), tools=range(SMALL_TOOLS), session_turns=SMALL_SESSION_TURNS)
    small = _time_all(workspace, only)
    more = {"turns": range(SMALL_TURNS, turns), "tools": range(SMALL_TOOLS, tools)}
    grow(workspace.rows, **more, session_turns=LARGE_SESSION_TURNS)
    large = _time_all(workspace, only)
    model.stop()
    ratios = {name: large[name][0] / ms for name, (ms, _) in small.items() if name in large}
    print(f"{connection.vendor}, best of {TRIES}: ms and queries when small, the same when large, and the ratio")
    for name in sorted(ratios, key=ratios.__getitem__):
        figures = "".join(f"{ms:8.1f} {queries:4}" for ms, queries in (small[name], large[name]))
        print(f"{name:46}{figures} {ratios[name]:7.1f}")
    slow = sum(ratio > MOST_SLOWER for ratio in ratios.values())
    print(f"{slow} of {len(ratios)} are more than {MOST_SLOWER} times slower.")


def _time_all(workspace: Any, only: str) -> dict[str, tuple[float, int]]:
    # Each turn is counted once, by the first page that shows it.
    while tally(workspace.rows["w"])[1]:
        pass
    jobs = [(name, job) for name, job in list_jobs(workspace, settings.DATA_DIR) if only in name]
    return {name: min(tries) for name, job in jobs if (tries := list(_try(job)))}


def _try(job: Job) -> Iterator[tuple[float, int]]:
    """The milliseconds and queries of each try. What it changes is rolled back."""
    queries, deadline = [], time.monotonic() + MOST_SECONDS
    with connection.execute_wrapper(lambda execute, sql, *rest: queries.append(sql) or execute(sql, *rest)):
        for _ in range(TRIES):
            with transaction.atomic():
                started, before = time.monotonic(), len(queries)
                is_timed = job()
                figures = (time.monotonic() - started) * 1000, len(queries) - before
                transaction.set_rollback(True)
            if is_timed:
                yield figures
            if not is_timed or time.monotonic() > deadline:
                return
