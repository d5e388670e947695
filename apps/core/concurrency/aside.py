"""Hands heavy work to a side process, since on a thread it would still hold the GIL and the web process's memory.

Each piece of work gets a fresh process, forked by `apps.launcher.processes.forking`. What it takes and gives must
pickle, and an open temporary file goes across without being copied. Only a web process has side processes.
"""

import io
import os
import pickle
import socket
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from django.conf import settings
from django.db import connection

from apps.core.concurrency.waiting import release_connection
from apps.core.errors import Refused

T = TypeVar("T")

# `serve` sets it for its web processes.
ADDRESS_VARIABLE = "SIDE_PROCESS_SOCKET"
LENGTH_BYTES = 8
MAX_FILES = 8
# Where cores are short, turns go first.
NICENESS = 5


class Lane:
    """Lets so many pieces of work run at once, and leaves most of the places to other workspaces."""

    def __init__(self, places: int, *, wait_seconds: float | None = None) -> None:
        self._places, self._share, self._wait_seconds = threading.Semaphore(places), max(places // 4, 1), wait_seconds
        self._shares: WeakValueDictionary[int, threading.Semaphore] = WeakValueDictionary()

    @contextmanager
    def enter(self, workspace_id: int) -> Iterator[None]:
        release_connection()
        share = self._shares.setdefault(workspace_id, threading.Semaphore(self._share))
        with ExitStack() as held:
            for semaphore in (share, self._places):
                if not semaphore.acquire(timeout=self._wait_seconds):
                    message = "Other large requests are still being worked on. Try again in a moment."
                    raise Refused("busy", message, status=503, retry_after_seconds=5)
                held.callback(semaphore.release)
            yield


def has_side_processes() -> bool:
    return ADDRESS_VARIABLE in os.environ


def run_aside(workspace_id: int, function: Callable[..., T], *args: Any) -> T:
    """Raises `Refused("unavailable")` if the process fails. Where there are no side processes, it runs here."""
    if not has_side_processes():
        return function(*args)
    with _get_lane().enter(workspace_id), closing(stream_aside(_yield_once, function, *args)) as values:
        return next(values)


def stream_aside(function: Callable[..., Iterable[T]], *args: Any, may_write: bool = False) -> Generator[T, None, None]:
    """What `function` yields in a side process. Call it inside a lane."""
    try:
        with _connect() as link:
            _send(link, (function, args, may_write))
            while message := _receive(link):
                yield message[0]
    except (OSError, EOFError):
        text = "The process that did this work stopped early. The operator's log has the details."
        raise Refused("unavailable", text, status=503) from None


def wake_side_processes() -> None:
    """The first takes a second or two to start, which can pass while someone fills in a form."""
    with suppress(OSError):
        _connect().close()


def do_work(link: socket.socket) -> None:
    """The side process's end. The other end may hang up at any time."""
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        function, args, may_write = _receive(link)
        # Every turn waits for whoever holds SQLite's write lock, and a process cannot take its priority back.
        if not (may_write and connection.vendor == "sqlite"):
            os.nice(NICENESS)
        for value in function(*args):
            _send(link, (value,))
        _send(link, ())


@cache
def _get_lane() -> Lane:
    """Apart from that of whole requests, so that a turn never queues behind an import or an export."""
    return Lane(settings.SIDE_PROCESSES)


def _yield_once(function: Callable[..., T], *args: Any) -> Iterator[T]:
    yield function(*args)


def _connect() -> socket.socket:
    with ExitStack() as unless_connected:
        link = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
        link.connect(os.environ[ADDRESS_VARIABLE])
        unless_connected.pop_all()
    return link


def _send(link: socket.socket, message: tuple) -> None:
    files: list[int] = []

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if not isinstance(value, io.BufferedRandom):
                return NotImplemented
            value.flush()
            files.append(value.fileno())
            return _take_file, (len(files) - 1,)

    Pickler(data := io.BytesIO()).dump(message)
    socket.send_fds(link, [data.tell().to_bytes(LENGTH_BYTES)], files)
    link.sendall(data.getbuffer())


def _receive(link: socket.socket) -> tuple:
    length, files, *_ = socket.recv_fds(link, LENGTH_BYTES, MAX_FILES)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) == (__name__, _take_file.__name__):
                return lambda place: _take_file(files[place])
            return super().find_class(module, name)

    data = bytearray(int.from_bytes(length))
    room = memoryview(data)
    while room and (count := link.recv_into(room)):
        room = room[count:]
    if room or not data:
        raise EOFError
    return Unpickler(io.BytesIO(data)).load()


def _take_file(descriptor: int) -> io.BufferedRandom:
    file = os.fdopen(descriptor, "r+b")
    file.seek(0)
    return file
