"""Gets a process through a restart of its database."""

import logging
import time
from collections.abc import Callable
from select import POLLIN
from typing import Any, ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection
from gevent.monkey import get_original

from apps.core.errors import Refused

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_OUTAGE = (OperationalError, InterfaceError)
OUTLASTED_SECONDS = 120
PAUSE_SECONDS = 0.5

logger = logging.getLogger(__name__)
# gevent's own would hand over to the event loop, even with no time to wait.
_poll = get_original("select", "poll")


def explain_outage(error: Exception) -> Refused:
    logger.warning("The database is not answering: %s", error)
    message = "Callboard cannot reach its database. Try again in a moment."
    return Refused("unavailable", message, status=503, retry_after_seconds=2)


def outlast_outage(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls it until the database is back. It must be safe to repeat: a commit whose reply was lost may have held."""
    deadline = time.monotonic() + OUTLASTED_SECONDS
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
    if connection.vendor == "postgresql" and connection.pool:
        socket = _poll()
        socket.register(connection.connection.fileno(), POLLIN)
        if socket.poll(0):
            connection.connection.close()
            connection.close()
            connection.connect()
