"""Reads many rows without holding them all, or a connection."""

from collections.abc import Iterator
from typing import TypeVar

from django.db.models import Model, QuerySet

from apps.core.concurrency.waiting import release_connection

M = TypeVar("M", bound=Model)


def read_in_batches(rows: QuerySet[M], size: int) -> Iterator[M]:
    """Unlike `QuerySet.iterator`, it keeps no cursor open, so whoever takes the rows may be slow or make queries."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), size):
        batch = list(rows.filter(pk__in=ids[start : start + size]))
        release_connection()
        yield from batch
