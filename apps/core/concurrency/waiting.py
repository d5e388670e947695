"""Keeps one slow request from holding up the others in a gevent worker."""

import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections

P = ParamSpec("P")
T = TypeVar("T")

SLICE_SECONDS = 0.002
# Not zero, after which gevent would go on without looking at its sockets.
BREAK_SECONDS = 0.0001

_turnstile = threading.Lock()
_slice_ends_at, _slice_holder = 0.0, (0, 0.0)


def release_connection() -> None:
    """Returns the database connection to the pool before a long wait. The next query takes one again."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.connection and connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def is_readable(fileno: int) -> bool:
    """Whether an idle socket has heard something, which for a pooled connection can only be goodbye."""
    # gevent's own would hand over to the event loop, even with no time to wait.
    poll = find_unpatched("select", "poll")()
    poll.register(fileno, select.POLLIN)
    return bool(poll.poll(0))


def wait_for_socket(fileno: int, *, or_writable: bool = False) -> None:
    """Until it has something to read."""
    if not or_writable and _is_on_loop():
        # Half the cost of gevent's `poll`.
        sys.modules["gevent.socket"].wait_read(fileno)
        return
    poll = select.poll()
    poll.register(fileno, select.POLLIN | select.POLLOUT if or_writable else select.POLLIN)
    poll.poll()


def make_thread_lock() -> AbstractContextManager[bool]:
    """For what greenlets share with real threads. Its holder must not wait on anything, or the whole loop would.

    gevent's lock can leave a greenlet asleep for good when another thread lets go of it.
    """
    return find_unpatched("_thread", "allocate_lock")()


@cache
def find_unpatched(module: str, name: str) -> Any:
    """The standard library's own, whether or not gevent has replaced it."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original(module, name) if monkey else getattr(import_module(module), name)


_get_thread = find_unpatched("_thread", "get_ident")
_loop_thread = _get_thread()


def give_way() -> None:
    """Call it at each step of work that may be long. Past its first slice of time, it queues for each further one."""
    global _slice_ends_at, _slice_holder
    if time.monotonic() > _slice_ends_at and _is_on_loop():
        if _slice_holder == _name_stretch():
            # So all such work together gets one slice in each round of the loop.
            with _turnstile:
                time.sleep(BREAK_SECONDS)
        _slice_ends_at, _slice_holder = time.monotonic() + SLICE_SECONDS, _name_stretch()


def _name_stretch() -> tuple[int, float]:
    """The same for as long as one greenlet runs without waiting: the loop reads its clock between greenlets."""
    return threading.get_ident(), sys.modules["gevent"].get_hub().loop.now()


def run_off_loop(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs CPU-bound work, which must not use the database or the network, on a real thread."""
    if not _is_on_loop():
        return function(*args, **kwargs)
    # Without this, gevent prints the traceback of a refusal that the caller goes on to handle.
    quiet = import_module("gevent.util").wrap_errors(Exception, function)
    outcome = import_module("gevent").get_hub().threadpool.apply(quiet, args, kwargs)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _is_on_loop() -> bool:
    # The command line has no event loop, and is spared loading gevent.
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("socket") and _get_thread() == _loop_thread)
