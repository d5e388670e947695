"""Queries whose SQL is written once for each process. For those of a turn, where writing it is most of their cost."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from inspect import signature
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.base import ModelState

Row = TypeVar("Row")


class _Slot(Expression):
    """Stands for a query's argument while its SQL is written."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared(Generic[Row]):
    """Decorates a function that gives a queryset, of models or of `values_list`.

    The function runs once, so it must use `unscoped`, only pass its arguments to `filter(field=argument)`,
    and select related rows through foreign keys alone.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build = build

    def all(self, *arguments: Any) -> list[Row]:
        return self._statement.fetch(arguments)

    def first(self, *arguments: Any) -> Row | None:
        return next(iter(self.all(*arguments)), None)

    @cached_property
    def _statement(self) -> "_Select":
        return _Select(self._build(*map(_Slot, range(len(signature(self._build).parameters)))))


class _Select:
    def __init__(self, queryset: Any) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = compiler.as_sql()
        lookups = queryset.query.where.leaves()
        self._fields = {each.rhs.position: each.lhs.output_field for each in lookups if isinstance(each.rhs, _Slot)}
        self._converters = compiler.get_converters([column for column, *_ in compiler.select])
        self._shape = None if queryset.query.values_select else _Shape(compiler.klass_info, compiler.select)

    def fetch(self, arguments: Sequence[Any]) -> list[Any]:
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            self._fields[each.position].get_db_prep_value(arguments[each.position], connection)
            if isinstance(each, _Slot)
            else each
            for each in self._parameters
        ]
        rows = list(map(list, _execute(connection, self._sql, parameters).fetchall()))
        for row in rows:
            for at, (converters, column) in self._converters.items():
                for convert in converters:
                    row[at] = convert(row[at], column, connection)
        return list(map(self._shape.build if self._shape else tuple, rows))


class _Shape:
    """Where a model's fields, and those of the models selected along with it, lie in a row."""

    def __init__(self, info: dict[str, Any], select: list[Any]) -> None:
        self._model, places = info["model"], info["select_fields"]
        self._names = [select[at][0].target.attname for at in places]
        self._columns = slice(places[0], places[-1] + 1)
        self._pk_column = places[self._names.index(self._model._meta.pk.attname)]
        self._related = {each["field"].name: _Shape(each, select) for each in info.get("related_klass_infos", ())}

    def build(self, row: list[Any]) -> Any:
        if row[self._pk_column] is None:
            return None
        # As unpickling does. `__init__` would take longer than the query.
        instance = self._model.__new__(self._model)
        vars(instance).update(zip(self._names, row[self._columns], strict=True))
        instance._state = state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        state.fields_cache = {name: shape.build(row) for name, shape in self._related.items()}
        return instance


def insert_rows(rows: Sequence[Model], *, or_update: tuple[str, ...] = ()) -> None:
    """For rows that bring their own id. Of one that is stored already, the fields `or_update` are written."""
    if rows:
        sql, fields = _plan_insert(type(rows[0]), len(rows), or_update)
        _write(sql, ((field, field.pre_save(row, row._state.adding)) for row in rows for field in fields))
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update_row(row: Model, names: tuple[str, ...], **only_if: Any) -> bool:
    """Writes those fields, provided that the stored row is there and has the values `only_if`. Says if it did."""
    sql, fields = _plan_update(type(row), names, tuple(only_if))
    values = [*(getattr(row, name) for name in names), row.pk, *only_if.values()]
    return _write(sql, zip(fields, values, strict=True)) > 0


def _write(sql: str, values: Iterable[tuple[Field, Any]]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    return _execute(connection, sql, [field.get_db_prep_save(value, connection) for field, value in values]).rowcount


def _execute(connection: Any, sql: str, parameters: list[Any]) -> Any:
    if connection.vendor == "postgresql":
        if connection.connection is None:
            connection.ensure_connection()
        cursor = connection._prepare_cursor(connection.connection.get_cursor_for(sql))
    else:
        cursor = connection.cursor()
    cursor.execute(sql, parameters)
    return cursor.cursor


@cache
def _plan_insert(model: Any, count: int, or_update: tuple[str, ...]) -> tuple[str, Sequence[Field]]:
    meta = model._meta
    columns = ", ".join(f'"{field.column}"' for field in meta.concrete_fields)
    row = ", ".join(["%s"] * len(meta.concrete_fields))
    sql = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {", ".join([f"({row})"] * count)}'
    if changes := ", ".join('"{0}" = excluded."{0}"'.format(meta.get_field(name).column) for name in or_update):
        sql += f' ON CONFLICT ("{meta.pk.column}") DO UPDATE SET {changes}'
    return sql, meta.concrete_fields


@cache
def _plan_update(model: Any, names: tuple[str, ...], conditions: tuple[str, ...]) -> tuple[str, Sequence[Field]]:
    meta = model._meta
    fields = [meta.get_field(name) for name in (*names, meta.pk.name, *conditions)]
    pairs = [f'"{field.column}" = %s' for field in fields]
    changes, tests = ", ".join(pairs[: len(names)]), " AND ".join(pairs[len(names) :])
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE {tests}', fields
