"""Makes changes only to see what comes of them."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, models, transaction

# SQLite would look for the other table among the copies. They are checked at a commit, which never comes.
FOREIGN_KEY = re.compile(r' REFERENCES "\w+" \("\w+"\) DEFERRABLE INITIALLY DEFERRED')


@contextmanager
def rehearse(*, bulky: Collection[type[models.Model]]) -> Iterator[None]:
    """A transaction that is rolled back.

    SQLite has one write lock for everyone, so there it works on temporary copies of the tables, and takes none.
    Those of `bulky` are not copied: they read as they are, and what is written to them is dropped.
    """
    is_sqlite = connection.vendor == "sqlite"
    with _begin_unlocked() if is_sqlite and not connection.in_atomic_block else nullcontext(), transaction.atomic():
        if is_sqlite:
            _copy_tables({model._meta.db_table for model in bulky})
        yield
        transaction.set_rollback(True)


@contextmanager
def _begin_unlocked() -> Iterator[None]:
    transaction.set_autocommit(False)
    try:
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
        yield
    finally:
        transaction.rollback()
        transaction.set_autocommit(True)


def _copy_tables(bulky: set[str]) -> None:
    """A temporary table hides the stored one of the same name, from this connection alone."""
    with connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            if table in bulky:
                cursor.execute(f'CREATE TEMP VIEW "{table}" AS SELECT * FROM main."{table}"')
                for change in ("INSERT", "UPDATE", "DELETE"):
                    cursor.execute(
                        f'CREATE TEMP TRIGGER "{table} {change}" INSTEAD OF {change} ON "{table}" BEGIN SELECT 1; END'
                    )
                continue
            cursor.execute(
                "SELECT sql FROM main.sqlite_master WHERE tbl_name = %s AND type <> 'trigger' AND sql IS NOT NULL "
                "ORDER BY type DESC",
                [table],
            )
            definition, *indexes = (sql for (sql,) in cursor.fetchall())
            cursor.execute(FOREIGN_KEY.sub("", definition).replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
            cursor.execute(f'INSERT INTO temp."{table}" SELECT * FROM main."{table}"')
            for index in indexes:
                cursor.execute(index)
