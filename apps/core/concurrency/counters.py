"""Expiring counters that all of an installation's processes share: in Redis, or else in a file.

While Redis is down, each process counts on by itself.
"""

import logging
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from redis import Redis, RedisError

# One round trip for all the counters of a turn.
ADD_IN_REDIS = """
local totals = {}
for i, key in ipairs(KEYS) do
    totals[i] = redis.call('INCRBY', key, ARGV[2 * i - 1])
    redis.call('EXPIREAT', key, ARGV[2 * i])
end
return totals
"""
ADD_IN_FILE = "INSERT INTO counter VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET total = total + excluded.total"
# One for each request that a web process may hold. Past the default of 100, a burst would go uncounted.
MAX_REDIS_CONNECTIONS = 4096
# Of those, for counting. Each keeps a buffer of 64 KB, and a thousand turns can end at once.
COUNTING_CONNECTIONS = 16
# A Redis that hangs would otherwise cost each request its whole timeout.
RETRY_REDIS_SECONDS = 1
# A connection that has just answered is taken to be open still.
UNCHECKED_SECONDS = 0.25
# A few megabytes in each process. Those that were used last are kept.
REMEMBERED_COUNTERS = 20_000

logger = logging.getLogger(__name__)
_file_lock = threading.Lock()


class Addition(NamedTuple):
    key: str
    amount: int
    # A Unix time. A key names its period, so it is never read after this.
    expires_at: int


class RedisCounters:
    """Remembers the totals that it has seen, to count on from them in an outage, and tells Redis the rest after it."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._lock = threading.Lock()
        self._totals: OrderedDict[str, int] = OrderedDict()
        self._untold: dict[str, tuple[str, int, int]] = {}
        self._retry_at = 0.0
        self._places = threading.Semaphore(COUNTING_CONNECTIONS)
        self._kept: list[tuple[Any, float]] = []

    def add(self, rows: list[tuple[str, int, int]]) -> list[int]:
        with self._places:
            return self._add(rows)

    def _add(self, rows: list[tuple[str, int, int]]) -> list[int]:
        if time.monotonic() < self._retry_at:
            return self._add_here(rows)
        with self._lock:
            untold, self._untold = list(self._untold.values()), {}
            if self._retry_at:
                # So that one request finds out whether it is back, while the others go on.
                self._retry_at = time.monotonic() + RETRY_REDIS_SECONDS
        keys = [key for key, _, _ in (*untold, *rows)]
        numbers = [number for row in (*untold, *rows) for number in row[1:]]
        try:
            totals = self._ask("EVAL", ADD_IN_REDIS, len(keys), *keys, *numbers)
        except RedisError as error:
            if not self._retry_at:
                logger.warning("Each process counts limits by itself, since Redis is not answering: %s", error)
            self._retry_at = time.monotonic() + RETRY_REDIS_SECONDS
            with self._lock:
                self._tell_later(untold)
            return self._add_here(rows)
        self._retry_at = 0
        with self._lock:
            for key, total in zip(keys, totals, strict=True):
                self._remember(key, total)
        return totals[len(untold) :]

    def _ask(self, *command: str | int) -> list[int]:
        """On a connection of the client's pool. The client's own retries and metrics would cost as much again."""
        connection = self._take_connection()
        try:
            connection.send_command(*command)
            reply = connection.read_response()
        except BaseException:
            self._redis.connection_pool.release(connection)
            raise
        with self._lock:
            self._kept.append((connection, time.monotonic() + UNCHECKED_SECONDS))
        return reply

    def _take_connection(self) -> Any:
        """The pool checks each one that it gives out, which takes a round of the event loop."""
        with self._lock:
            connection, good_until = self._kept.pop() if self._kept else (None, 0.0)
        if time.monotonic() < good_until:
            return connection
        if connection:
            self._redis.connection_pool.release(connection)
        return self._redis.connection_pool.get_connection()

    def _add_here(self, rows: list[tuple[str, int, int]]) -> list[int]:
        with self._lock:
            self._tell_later(rows)
            return [self._remember(key, self._totals.get(key, 0) + amount) for key, amount, _ in rows]

    def _tell_later(self, rows: list[tuple[str, int, int]]) -> None:
        for key, amount, expires_at in rows:
            if total := self._untold.pop(key, (key, 0))[1] + amount:
                self._untold[key] = key, total, expires_at

    def _remember(self, key: str, total: int) -> int:
        self._totals[key] = total
        self._totals.move_to_end(key)
        if len(self._totals) > REMEMBERED_COUNTERS:
            self._untold.pop(self._totals.popitem(last=False)[0], None)
        return total


def add_to_counters(additions: Sequence[Addition]) -> list[int]:
    """Adds to all at once, and returns their totals."""
    prefix = f"{settings.CACHES['default'].get('KEY_PREFIX', '')}:count:"
    rows = [(prefix + key, amount, expires_at) for key, amount, expires_at in additions]
    if settings.REDIS_URL:
        return _open_counters(settings.REDIS_URL).add(rows)
    with _file_lock, _open_file(settings.DATA_DIR) as file:
        file.executemany(ADD_IN_FILE, rows)
        return [file.execute("SELECT total FROM counter WHERE key = ?", [key]).fetchone()[0] for key, _, _ in rows]


def forget_expired_counters() -> None:
    """Redis does this itself."""
    if not settings.REDIS_URL:
        with _file_lock, _open_file(settings.DATA_DIR) as file:
            file.execute("DELETE FROM counter WHERE expires_at < ?", [time.time()])


@cache
def open_redis(url: str) -> Redis:
    return Redis.from_url(url, max_connections=MAX_REDIS_CONNECTIONS, **settings.REDIS_TIMEOUTS)


@cache
def _open_counters(url: str) -> RedisCounters:
    return RedisCounters(open_redis(url))


@cache
def _open_file(folder: Path) -> sqlite3.Connection:
    file = sqlite3.connect(folder / "counters.sqlite3", timeout=30, check_same_thread=False)
    file.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "CREATE TABLE IF NOT EXISTS counter (key TEXT PRIMARY KEY, total INTEGER, expires_at INTEGER) WITHOUT ROWID"
    )
    return file
