"""Keeps one slow request from holding up the others in a gevent worker."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import gevent
import gevent.util
from django.db import connection
from gevent import monkey

P = ParamSpec("P")
T = TypeVar("T")


def release_connection() -> None:
    """Returns the database connection to the pool before a long wait. The next query takes one again."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def run_off_loop(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs CPU-bound work, which must not use the database or the network, on a real thread."""
    if not monkey.is_module_patched("socket"):
        return function(*args, **kwargs)
    # Without this, gevent prints the traceback of a refusal that the caller goes on to handle.
    outcome = gevent.get_hub().threadpool.apply(gevent.util.wrap_errors(Exception, function), args, kwargs)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
