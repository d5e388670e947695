"""Clears the way for deleting something that has many conversations."""

import time
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from apps.core.concurrency.repeats import forget_requests
from apps.core.database.sqlite_waits import LONGEST_PAUSE_SECONDS

SESSIONS_AT_ONCE = 100


def thin_out_sessions(sessions: QuerySet[Any]) -> None:
    """Deletes all but the newest few, in short transactions. On SQLite, every workspace's messages wait for each."""
    if connection.in_atomic_block:
        return
    ids = list(sessions.order_by("-created_at").values_list("pk", flat=True)[SESSIONS_AT_ONCE:])
    for start in range(0, len(ids), SESSIONS_AT_ONCE):
        batch = ids[start : start + SESSIONS_AT_ONCE]
        with transaction.atomic():
            forget_requests(subjects=batch)
            sessions.filter(pk__in=batch).only("pk").delete()
        if connection.vendor == "sqlite":
            # Those who wait for the lock look only this often.
            time.sleep(LONGEST_PAUSE_SECONDS)
