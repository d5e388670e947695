"""Waits for SQLite's one write lock in Python, where other requests go on meanwhile.

SQLite's own wait is a sleep inside C, which stops a web process's whole event loop.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Any

from django.db import OperationalError

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.001, 0.025


def take_over_waiting(connection: Any, **signal: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA busy_timeout = 0")
        if _wait_for_lock not in connection.execute_wrappers:
            # First, since `execute_wrapper` takes the last one off when its block ends.
            connection.execute_wrappers.insert(0, _wait_for_lock)


def pause_for_up_to(seconds: float) -> Iterator[None]:
    """Each step is a pause, a little longer than the last."""
    deadline, pause = time.monotonic() + seconds, FIRST_PAUSE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        yield


def _wait_for_lock(execute: Callable[..., Any], sql: str, parameters: Any, many: bool, context: dict[str, Any]) -> Any:
    pauses = None
    while True:
        try:
            return execute(sql, parameters, many, context)
        except OperationalError as error:
            connection = context["connection"]
            is_busy = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            # A transaction has the lock from its start. Of many statements outside one, some may have been done.
            if not is_busy or many or connection.connection.in_transaction:
                raise
            pauses = pauses or pause_for_up_to(connection.settings_dict["OPTIONS"]["timeout"])
            if next(pauses, "over"):
                raise
