"""Gets a process through a restart of its database or of Redis."""

import logging
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from celery.exceptions import OperationalError as BrokerError
from django.db import InterfaceError, OperationalError, connection
from redis import RedisError

from apps.core.concurrency.waiting import is_readable, release_connection
from apps.core.errors import Refused

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_OUTAGE = (OperationalError, InterfaceError)
OUTAGE = (*DATABASE_OUTAGE, RedisError, BrokerError)
OUTLASTED_SECONDS = 120
PAUSE_SECONDS = 0.5

logger = logging.getLogger(__name__)


def explain_outage(error: Exception) -> Refused:
    logger.warning("The database or Redis is not answering: %s", error)
    message = "A service that Callboard needs is not answering. Try again in a moment."
    return Refused("unavailable", message, status=503, retry_after_seconds=2)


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
