"""Gets the database ready for a command, also when several start at once."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from apps.core.errors import Refused

CONNECT_SECONDS = 5
ADVISORY_LOCK = zlib.crc32(b"callboard migrations")


def open_database(*, is_migrated: bool) -> None:
    """With `is_migrated`, SQLite and an empty PostgreSQL database are migrated, and any other must already be."""
    with migration_lock():
        if is_migrated:
            _migrate_sqlite() if connection.vendor == "sqlite" else _migrate_postgresql()


@contextmanager
def migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            try:
                connection.ensure_connection()
            except DatabaseError as error:
                raise Refused("no_database", f"Cannot open {connection.settings_dict['NAME']}: {error}.") from None
            yield
        return
    # Not from the pool, which would try for half a minute and then hide the reason.
    try:
        holder = psycopg.connect(**{"connect_timeout": CONNECT_SECONDS, **connection.get_connection_params()})
    except psycopg.Error as error:
        raise Refused("no_database", f"Cannot use the database at DATABASE_URL: {error}") from None
    with holder:
        holder.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield


def forget_stamp() -> None:
    """Before the tables go back to an older shape, so that the next start migrates if this process is killed."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA user_version = 0")


def _migrate_sqlite() -> None:
    # Stamped last, so that a start that was cut short, even after the last migration, is made up for by the next.
    stamp = _stamp_migrations()
    with connection.cursor() as cursor:
        if cursor.execute("PRAGMA user_version").fetchone()[0] == stamp:
            return
    call_command("migrate", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA user_version = {stamp}")


def _stamp_migrations() -> int:
    """Changes when a migration is added, and is far quicker than loading them."""
    files = (path for app in apps.get_app_configs() for path in Path(app.path).glob("migrations/*.py"))
    names = sorted("/".join(path.parts[-3:]) for path in files)
    return zlib.crc32(" ".join(names).encode()) >> 1


def _migrate_postgresql() -> None:
    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        call_command("migrate", verbosity=0)
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refused("not_migrated", "The database is from an older Callboard. Run `callboard migrate` first.")
