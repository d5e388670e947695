"""Gets deleted text off SQLite's disk. `secure_delete` blanks it in the database, but not in the write-ahead file."""

from itertools import chain

from django.db import connection

from apps.core.database.sqlite_waits import pause_for_up_to

# A checkpoint cannot end while anyone reads, such as a backup.
WAIT_SECONDS = 0.5


def wipe_deleted() -> None:
    """Call it outside a transaction. What a reader keeps it from doing is done by the next call."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        for _ in chain([None], pause_for_up_to(WAIT_SECONDS)):
            is_held_up, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_held_up:
                return
