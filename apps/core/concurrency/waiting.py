"""Keeps one slow request from holding up the others in a gevent worker."""

import select
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections

P = ParamSpec("P")
T = TypeVar("T")


def release_connection() -> None:
    """Returns the database connection to the pool before a long wait. The next query takes one again."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.connection and connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def is_readable(fileno: int) -> bool:
    """Whether an idle socket has heard something, which for a pooled connection can only be goodbye."""
    poll = _find_poll()()
    poll.register(fileno, select.POLLIN)
    return bool(poll.poll(0))


@cache
def _find_poll() -> Callable[[], Any]:
    # gevent's own would hand over to the event loop, even with no time to wait.
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original("select", "poll") if monkey else select.poll


def run_off_loop(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs CPU-bound work, which must not use the database or the network, on a real thread."""
    # The command line has no event loop, and is spared loading gevent.
    if not ((monkey := sys.modules.get("gevent.monkey")) and monkey.is_module_patched("socket")):
        return function(*args, **kwargs)
    # Without this, gevent prints the traceback of a refusal that the caller goes on to handle.
    quiet = import_module("gevent.util").wrap_errors(Exception, function)
    outcome = import_module("gevent").get_hub().threadpool.apply(quiet, args, kwargs)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
