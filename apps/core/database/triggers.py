"""Rules that the database itself enforces, on SQLite and PostgreSQL, where a constraint cannot say them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from django.apps import apps
from django.db import connections, transaction

PREFIX = "callboard_"


@dataclass(frozen=True, slots=True)
class Trigger:
    """Refuses the statement when the SQL condition `when`, over OLD and NEW, holds for a row.

    A model lists its own in a `get_triggers` class method.
    """

    name: str
    event: Literal["INSERT", "UPDATE", "DELETE"]
    when: str
    message: str


def drop_triggers(using: str, plan: Any = None, **signal: Any) -> None:
    """Before migrations: SQLite cannot rebuild a table that another table's trigger mentions."""
    if plan and connections[using].vendor == "sqlite":
        drop_all_triggers(using)


def install_triggers(using: str, **signal: Any) -> None:
    """After migrations, because SQLite drops a table's triggers whenever a migration rebuilds it."""
    connection = connections[using]
    tables = connection.introspection.table_names()
    with transaction.atomic(using), connection.cursor() as cursor:
        drop_all_triggers(using)
        for table, trigger in _declared_triggers():
            if table in tables:
                for statement in _statements(connection.vendor, table, trigger):
                    cursor.execute(statement)


def _declared_triggers() -> Iterator[tuple[str, Trigger]]:
    for model in apps.get_models():
        for trigger in getattr(model, "get_triggers", list)():
            yield model._meta.db_table, trigger


def drop_all_triggers(using: str) -> None:
    if connections[using].vendor == "sqlite":
        listing, drop = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name LIKE %s", "DROP TRIGGER {}"
    else:
        listing = "SELECT proname FROM pg_proc WHERE proname LIKE %s AND pg_function_is_visible(oid)"
        drop = "DROP FUNCTION {} CASCADE"
    with connections[using].cursor() as cursor:
        cursor.execute(listing, [f"{PREFIX}%"])
        for (name,) in cursor.fetchall():
            cursor.execute(drop.format(name))


def _statements(vendor: str, table: str, trigger: Trigger) -> list[str]:
    name = f"{PREFIX}{table}_{trigger.name}"
    create = f"CREATE TRIGGER {name} BEFORE {trigger.event} ON {table} FOR EACH ROW"
    message = trigger.message.replace("'", "''")
    if vendor == "sqlite":
        when = trigger.when.replace("IS DISTINCT FROM", "IS NOT")
        return [f"{create} WHEN {when} BEGIN SELECT RAISE(ABORT, '{message}'); END"]
    return [
        f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF {trigger.when} THEN RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END IF;
            RETURN {"OLD" if trigger.event == "DELETE" else "NEW"};
        END $$""",
        f"{create} EXECUTE FUNCTION {name}()",
    ]
