"""The connections in PostgreSQL's pool."""

from functools import cached_property
from typing import Any

import psycopg
from gevent import monkey, socket
from psycopg.waiting import Wait

WAITS = {Wait.R: socket.wait_read, Wait.W: socket.wait_write, Wait.RW: socket.wait_readwrite}


class Connection(psycopg.Connection):
    @cached_property
    def _cursors(self) -> dict[str, psycopg.Cursor]:
        return {}

    def get_cursor_for(self, sql: str) -> psycopg.Cursor:
        """A cursor that runs one statement again and again keeps its converters, and the server keeps its plan."""
        if sql not in self._cursors:
            self._cursors[sql] = psycopg.Cursor(self)
        return self._cursors[sql]

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """psycopg's own way under gevent is through its imitation of `poll`, which costs more than a short query."""
        if timeout is not None or not monkey.is_module_patched("socket"):
            return super().wait(gen, interval, timeout)
        try:
            wanted = next(gen)
            while True:
                WAITS[wanted](self.pgconn.socket)
                wanted = gen.send(wanted)
        except StopIteration as end:
            return end.value
