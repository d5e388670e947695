"""Gets deleted text off SQLite's disk. `secure_delete` blanks it in the database, but not in the write-ahead file."""

from django.db import connection

# A checkpoint waits for readers, such as a backup, and would hold up the web server meanwhile.
WAIT_MS = 500


def wipe_deleted() -> None:
    """Call it outside a transaction. What a reader keeps it from doing is done by the next call."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        [usual_ms] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {WAIT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_ms}")
