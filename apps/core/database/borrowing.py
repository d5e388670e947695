"""Runs one statement on a PostgreSQL connection that it borrows from Django's pool, through psycopg's libpq wrapper.

Taking the connection for Django and making a cursor would cost more than twice as much.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg_pool import ConnectionPool

from apps.core.concurrency.waiting import is_readable, wait_for_socket


def execute_on_borrowed(pool: ConnectionPool, sql: str, parameters: Sequence[Any]) -> tuple[list[tuple], int]:
    """The rows that it gives, and how many it touched. It commits by itself."""
    connection = _borrow(pool)
    try:
        transformer = _get_transformer(connection)
        values = transformer.dump_sequence(parameters, [PyFormat.TEXT] * len(parameters))
        connection.pgconn.send_query_params(_number_parameters(sql, len(values)), values, transformer.types)
        result = _wait_for_result(connection.pgconn)
        transformer.set_pgresult(result)
        rows = transformer.load_rows(0, result.ntuples, tuple)
        transformer.set_pgresult(None)
        return rows, result.command_tuples or 0
    finally:
        pool.putconn(connection)


def _borrow(pool: ConnectionPool) -> psycopg.Connection:
    if pool.closed:
        pool.open()
    while is_readable((connection := pool.getconn()).fileno()):
        connection.close()
        pool.putconn(connection)
    return connection


@lru_cache(maxsize=256)
def _get_transformer(connection: psycopg.Connection) -> Any:
    """It remembers how to write and read the types that it has met."""
    return Transformer(connection)


@lru_cache(maxsize=256)
def _number_parameters(sql: str, count: int) -> bytes:
    return (sql % tuple(f"${number + 1}" for number in range(count))).encode()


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
