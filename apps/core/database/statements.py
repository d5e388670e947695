"""Plain SQL for the few queries of a turn, where the ORM would take longer to write one than the database to run it.

They send no model signals, and no workspace scope applies: each names its rows by a key that the caller holds.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import UTC
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from apps.core.database.borrowing import execute_on_borrowed

M = TypeVar("M", bound=models.Model)


class Statement(NamedTuple):
    """Inserts rows."""

    into: str
    # The placeholders for one row.
    marks: str
    on_conflict: str
    rows: list[list[Any]]

    @property
    def sql(self) -> str:
        return f"{self.into} VALUES {', '.join([f'({self.marks})'] * len(self.rows))}{self.on_conflict}"

    @property
    def parameters(self) -> list[Any]:
        return [value for row in self.rows for value in row]


def fetch_rows(sql: str, *parameters: Any) -> list[tuple]:
    return _execute(connections[DEFAULT_DB_ALIAS], sql, parameters)[0]


def _execute(connection: Any, sql: str, parameters: Sequence[Any]) -> tuple[list[tuple], int]:
    """The rows that it gives, and how many it touched."""
    # Where Django holds a connection, the statement may belong to its transaction.
    if connection.vendor == "postgresql" and not (connection.connection or connection.execute_wrappers):
        with connection.wrap_database_errors:
            return execute_on_borrowed(connection.pool, sql, parameters)
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else [], cursor.rowcount


def get_stored_id(row: models.Model) -> Any:
    """As a parameter of `fetch_rows`. SQLite keeps a UUID as text."""
    return row._meta.pk.get_db_prep_value(row.pk, connections[DEFAULT_DB_ALIAS])


class Select(Generic[M]):
    """Finds the row whose fields `by` have given values, along with those that its foreign keys `related` name.

    `deferred` is as for `QuerySet.defer`.
    """

    def __init__(
        self, model: type[M], *, by: Sequence[str], related: Sequence[str] = (), deferred: Sequence[str] = ()
    ) -> None:
        self._model, self._by, self._related, self._deferred = model, by, related, deferred

    def first(self, *values: Any) -> M | None:
        return next(iter(self.all(values[:-1], among=values[-1:])), None)

    def all(self, values: Sequence[Any], *, among: Sequence[Any]) -> list[M]:
        """`values` are for all the fields but the last, which may have any of those in `among`."""
        if not among:
            return []
        connection = connections[DEFAULT_DB_ALIAS]
        sql, (*keys, last), (own, *others) = self._plan
        parameters = [key.get_db_prep_value(value, connection) for key, value in zip(keys, values, strict=True)]
        parameters += [last.get_db_prep_value(value, connection) for value in among]
        found = []
        for row in _execute(connection, f"{sql} IN ({', '.join(['%s'] * len(among))})", parameters)[0]:
            found.append(own.build(row, connection))
            for name, table in zip(self._related, others, strict=True):
                if related := table.build(row, connection):
                    setattr(found[-1], name, related)
        return found

    @cached_property
    def _plan(self) -> tuple[str, list[Any], list["_Table"]]:
        meta: Any = self._model._meta
        tables, joins = [_Table(self._model, "own", self._deferred, start=0)], ""
        for name in self._related:
            key = meta.get_field(name)
            deferred = [each.removeprefix(f"{name}__") for each in self._deferred if each.startswith(f"{name}__")]
            tables.append(_Table(key.related_model, name, deferred, start=tables[-1].span.stop))
            joins += f' LEFT JOIN "{key.related_model._meta.db_table}" "{name}"'
            joins += f' ON "{name}"."{key.target_field.column}" = own."{key.column}"'
        keys = [meta.get_field(name) for name in self._by]
        columns = ", ".join(column for table in tables for column in table.columns)
        tests = " = %s AND ".join(f'own."{key.column}"' for key in keys)
        return f'SELECT {columns} FROM "{meta.db_table}" own{joins} WHERE {tests}', keys, tables


class _Table:
    """One model's columns in a joined row."""

    def __init__(self, model: Any, alias: str, deferred: Sequence[str], start: int) -> None:
        fields = [field for field in model._meta.concrete_fields if field.name not in deferred]
        self.columns = [f'"{alias}"."{field.column}"' for field in fields]
        self.span = slice(start, start + len(fields))
        self._model, self._names = model, [field.attname for field in fields]
        self._pk_at = fields.index(model._meta.pk)
        self._readers = [(at, read) for at, field in enumerate(fields) if (read := _find_reader(field))]

    def build(self, row: tuple, connection: Any) -> Any:
        values = list(row[self.span])
        if values[self._pk_at] is None:
            return None
        for at, read in self._readers:
            if values[at] is not None:
                values[at] = read(values[at], connection)
        return self._model.from_db(DEFAULT_DB_ALIAS, self._names, values)


def _find_reader(field: Any) -> Callable[[Any, Any], Any] | None:
    field = field.target_field if field.is_relation else field
    if hasattr(field, "from_db_value"):
        return lambda value, connection: field.from_db_value(value, None, connection)
    if connections[DEFAULT_DB_ALIAS].vendor != "sqlite":
        return None
    if isinstance(field, models.DateTimeField):
        return lambda value, connection: value.replace(tzinfo=UTC)
    if isinstance(field, models.UUIDField | models.BooleanField):
        return lambda value, connection: field.to_python(value)
    return None


def plan_insert(
    rows: Sequence[models.Model], *, unique: tuple[str, ...] = (), update: tuple[str, ...] = ()
) -> Statement:
    """Where a stored row has the same values of `unique`, its fields `update` are written instead.

    An id that the database gives is not read back.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    into, marks, on_conflict, fields = _write_insert(type(rows[0]), unique, update)
    values = [[field.get_db_prep_save(field.pre_save(row, True), connection) for field in fields] for row in rows]
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return Statement(into, marks, on_conflict, values)


def execute_together(*statements: Statement) -> None:
    """All or none."""
    if not statements:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        *others, last = (statement.sql for statement in statements)
        parameters = [value for statement in statements for value in statement.parameters]
        _execute(connection, _chain(others, last), parameters)
        return
    with transaction.atomic(savepoint=False):
        for statement in statements:
            _execute(connection, statement.sql, statement.parameters)


def update_row(row: models.Model, names: tuple[str, ...], *inserts: Statement, **only_if: Any) -> bool:
    """Writes those fields, provided that the stored row is there and has the values `only_if`. Says if it did.

    The `inserts` are made with it, or not at all.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _write_update(type(row), names, tuple(only_if))
    values = [*(getattr(row, name) for name in names), row.pk, *only_if.values()]
    values = [field.get_db_prep_save(value, connection) for field, value in zip(fields, values, strict=True)]
    if inserts and connection.vendor == "postgresql":
        steps = [f"{each.into} SELECT {each.marks} FROM step0{each.on_conflict}" for each in inserts for _ in each.rows]
        values += [value for each in inserts for value in each.parameters]
        return _execute(connection, _chain([f"{sql} RETURNING 1", *steps], "SELECT 1 FROM step0"), values)[1] > 0
    with transaction.atomic(savepoint=False) if inserts else nullcontext():
        if is_updated := _execute(connection, sql, values)[1] > 0:
            execute_together(*inserts)
        return is_updated


def _chain(steps: Sequence[str], last: str) -> str:
    """One statement of PostgreSQL's, which is one transaction and one round trip."""
    named = ", ".join(f"step{number} AS ({step})" for number, step in enumerate(steps))
    return f"WITH {named} {last}" if steps else last


@cache
def _write_insert(model: Any, unique: tuple[str, ...], update: tuple[str, ...]) -> tuple[str, str, str, list[Any]]:
    meta, on_conflict = model._meta, ""
    fields = [field for field in meta.concrete_fields if not isinstance(field, models.AutoField)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    if unique:
        key = ", ".join(f'"{meta.get_field(name).column}"' for name in unique)
        changes = ", ".join('"{0}" = excluded."{0}"'.format(meta.get_field(name).column) for name in update)
        on_conflict = f" ON CONFLICT ({key}) DO UPDATE SET {changes}"
    return f'INSERT INTO "{meta.db_table}" ({columns})', ", ".join(["%s"] * len(fields)), on_conflict, fields


@cache
def _write_update(model: Any, names: tuple[str, ...], conditions: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [meta.get_field(name) for name in (*names, meta.pk.name, *conditions)]
    pairs = [f'"{field.column}" = %s' for field in fields]
    changes, tests = ", ".join(pairs[: len(names)]), " AND ".join(pairs[len(names) :])
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE {tests}', fields
