"""Gets a process through a restart of its database or of Redis, and through a full disk."""

import errno
import logging
import sqlite3
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from celery.exceptions import OperationalError as BrokerError
from django.db import InterfaceError, OperationalError, connection
from psycopg.errors import DiskFull
from redis import RedisError

from apps.core.concurrency.waiting import is_readable, release_connection
from apps.core.errors import Refused

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_OUTAGE = (OperationalError, InterfaceError)
OUTAGE = (*DATABASE_OUTAGE, RedisError, BrokerError)
OUTLASTED_SECONDS = 120
PAUSE_SECONDS = 0.5
# The last two are a user's quota and a limit on a file's size, which SQLite reports as failures to write.
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_SPACE_IN_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
# How long a write that found no space counts against a process being ready.
FULL_SECONDS = 30

logger = logging.getLogger(__name__)
_full_until = 0.0


def is_outage(error: BaseException | None) -> bool:
    return isinstance(error, OUTAGE) or _is_out_of_space(error)


def was_just_full() -> bool:
    return time.monotonic() < _full_until


def explain_outage(error: BaseException | None) -> Refused:
    global _full_until
    if _is_out_of_space(error):
        _full_until = time.monotonic() + FULL_SECONDS
        logger.error("Nothing can be stored, since the disk is full: %s", error)
        message = "Callboard cannot store anything, since its disk is full. Tell the operator, and try again later."
        return Refused("unavailable", message, status=503, retry_after_seconds=FULL_SECONDS)
    logger.warning("The database or Redis is not answering: %s", error)
    message = "A service that Callboard needs is not answering. Try again in a moment."
    return Refused("unavailable", message, status=503, retry_after_seconds=2)


def _is_out_of_space(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "") in NO_SPACE_IN_SQLITE
    if isinstance(error, OSError):
        return error.errno in NO_SPACE
    # Django and Celery wrap the driver's error in their own.
    return isinstance(error, DiskFull) or (isinstance(error, OUTAGE) and _is_out_of_space(error.__cause__))


def outlast_outage(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls it until the database is back. It must be safe to repeat: a commit whose reply was lost may have held."""
    deadline = time.monotonic() + OUTLASTED_SECONDS
    # An earlier error may have broken the connection, and psycopg does not report every use of one as an outage.
    if connection.errors_occurred:
        release_connection()
    while True:
        try:
            return function(*args, **kwargs)
        except DATABASE_OUTAGE:
            if connection.in_atomic_block or time.monotonic() > deadline:
                raise
        connection.close()
        time.sleep(PAUSE_SECONDS)


def replace_closed_connection(connection: Any, **signal: Any) -> None:
    """PostgreSQL says nothing to an idle connection but goodbye, so this needs no round trip, unlike Django's check."""
    if connection.vendor == "postgresql" and connection.pool and is_readable(connection.connection.fileno()):
        connection.connection.close()
        connection.close()
        connection.connect()
