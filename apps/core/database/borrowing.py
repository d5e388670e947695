"""Runs one statement on a PostgreSQL connection that it borrows from Django's pool, through psycopg's libpq wrapper.

Taking the connection for Django and making a cursor would cost more than twice as much.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg_pool import ConnectionPool

from apps.core.concurrency.waiting import is_readable, wait_for_socket

# On each connection. Planning a turn's statements costs the database more than running them.
MAX_PREPARED = 100


def execute_on_borrowed(pool: ConnectionPool, sql: str, parameters: Sequence[Any]) -> tuple[list[tuple], int]:
    """The rows that it gives, and how many it touched. It commits by itself."""
    connection = _borrow(pool)
    try:
        return _get_executor(connection).execute(sql, parameters)
    finally:
        pool.putconn(connection)


class _Executor:
    def __init__(self, connection: psycopg.Connection) -> None:
        self._pgconn = connection.pgconn
        # It remembers how to write and read the types that it has met.
        self._transformer: Any = Transformer(connection)
        self._names: dict[tuple[str, tuple[int, ...]], bytes] = {}

    def execute(self, sql: str, parameters: Sequence[Any]) -> tuple[list[tuple], int]:
        transformer = self._transformer
        values = transformer.dump_sequence(parameters, [PyFormat.TEXT] * len(parameters))
        name = self._names.get((sql, transformer.types)) or self._prepare(sql, transformer.types)
        self._pgconn.send_query_prepared(name, values)
        result = _wait_for_result(self._pgconn)
        transformer.set_pgresult(result)
        rows = transformer.load_rows(0, result.ntuples, tuple)
        transformer.set_pgresult(None)
        return rows, result.command_tuples or 0

    def _prepare(self, sql: str, types: tuple[int, ...]) -> bytes:
        """Past the limit it gets no name, and lasts until the next one."""
        numbered = (sql % tuple(f"${number + 1}" for number in range(len(types)))).encode()
        # Not a count: a connection can outlive its place in the cache of executors.
        name = b"callboard_%b" % uuid4().hex.encode() if len(self._names) < MAX_PREPARED else b""
        self._pgconn.send_prepare(name, numbered, types)
        _wait_for_result(self._pgconn)
        if name:
            self._names[sql, types] = name
        return name


_get_executor = lru_cache(maxsize=128)(_Executor)


def _borrow(pool: ConnectionPool) -> psycopg.Connection:
    if pool.closed:
        pool.open()
    while is_readable((connection := pool.getconn()).fileno()):
        connection.close()
        pool.putconn(connection)
    return connection


def _wait_for_result(pgconn: Any) -> Any:
    while pgconn.flush():
        wait_for_socket(pgconn.socket, or_writable=True)
        pgconn.consume_input()
    results = []
    while True:
        while pgconn.is_busy():
            wait_for_socket(pgconn.socket)
            pgconn.consume_input()
        if (result := pgconn.get_result()) is None:
            break
        results.append(result)
    # The commit comes after the rows, and checks the foreign keys.
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise _explain(result)
    return results[0]


def _explain(result: Any) -> psycopg.Error:
    state = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode()
    try:
        return psycopg.errors.lookup(state)(result.get_error_message())
    except KeyError:
        return psycopg.OperationalError(result.get_error_message())
