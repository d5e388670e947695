"""Expiring counters that all of an installation's processes share: in Redis, or else in a file."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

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

logger = logging.getLogger(__name__)
_file_lock = threading.Lock()


class Addition(NamedTuple):
    key: str
    amount: int
    # A Unix time. A key names its period, so it is never read after this.
    expires_at: int


def add_to_counters(additions: Sequence[Addition]) -> list[int]:
    """Adds to all at once, and returns their totals."""
    prefix = f"{settings.CACHES['default'].get('KEY_PREFIX', '')}:count:"
    keys = [prefix + addition.key for addition in additions]
    if settings.REDIS_URL:
        numbers = [number for addition in additions for number in addition[1:]]
        try:
            return open_redis(settings.REDIS_URL).eval(ADD_IN_REDIS, len(keys), *keys, *numbers)
        except RedisError as error:
            # Refusing every message while Redis restarts would do more harm than a minute without limits.
            logger.warning("Limits are not being counted, since Redis is not answering: %s", error)
            return [0] * len(keys)
    with _file_lock, _open_file(settings.DATA_DIR) as file:
        file.executemany(ADD_IN_FILE, [(key, *addition[1:]) for key, addition in zip(keys, additions, strict=True)])
        return [file.execute("SELECT total FROM counter WHERE key = ?", [key]).fetchone()[0] for key in keys]


def forget_expired_counters() -> None:
    """Redis does this itself."""
    if not settings.REDIS_URL:
        with _file_lock, _open_file(settings.DATA_DIR) as file:
            file.execute("DELETE FROM counter WHERE expires_at < ?", [time.time()])


@cache
def open_redis(url: str) -> Redis:
    return Redis.from_url(url, max_connections=MAX_REDIS_CONNECTIONS, **settings.REDIS_TIMEOUTS)


@cache
def _open_file(folder: Path) -> sqlite3.Connection:
    file = sqlite3.connect(folder / "counters.sqlite3", timeout=30, check_same_thread=False)
    file.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "CREATE TABLE IF NOT EXISTS counter (key TEXT PRIMARY KEY, total INTEGER, expires_at INTEGER) WITHOUT ROWID"
    )
    return file
