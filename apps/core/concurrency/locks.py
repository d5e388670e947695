"""A lock that all of an installation's processes share: in Redis, or else in a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from filelock import FileLock, Timeout
from redis import RedisError

from apps.core.concurrency.counters import open_redis
from apps.core.errors import Refused

# Past its holder's own deadline, after which Redis takes the holder for dead.
GRACE_SECONDS = 30


@contextmanager
def hold_lock(name: str, timeout_seconds: float) -> Iterator[None]:
    """For work that waits on the network, during which a database's lock would hold up others."""
    try:
        if settings.REDIS_URL:
            key = f"{settings.CACHES['default'].get('KEY_PREFIX', '')}:lock:{name}"
            lock = open_redis(settings.REDIS_URL).lock(
                key, timeout=timeout_seconds + GRACE_SECONDS, blocking_timeout=timeout_seconds
            )
            with lock:
                yield
        else:
            with FileLock(settings.DATA_DIR / "locks" / name, timeout=timeout_seconds):
                yield
    except (RedisError, Timeout):
        raise Refused("busy", "Another request took too long over the same work. Try again.", status=503) from None
