from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request

from apps.core.fields import storable


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous_url: str | None
    next_url: str | None


def paginate(request: HttpRequest, rows: QuerySet, *, order_by: str = "-pk", size: int = 50) -> Page:
    """One query that costs the same on every page. `order_by` should be indexed, and unique or nearly so."""
    cursor = CursorPagination()
    cursor.ordering, cursor.page_size = order_by, size
    try:
        found = cursor.paginate_queryset(rows, Request(request))
    except (NotFound, ValidationError, ValueError, DataError):
        raise Http404 from None
    return Page(found or [], cursor.get_previous_link(), cursor.get_next_link())


def read_search(request: HttpRequest) -> str:
    """What was typed into a list's search box."""
    return storable(request.GET.get("q", "")).strip()[:200]
