"""Writes JSON a piece at a time, where parts of it are too large to hold at once."""

import secrets
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from functools import partial
from itertools import chain
from typing import Any

import msgspec
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from apps.core.fields import write_json

# It never leaves the process, so no value can hold it.
MARK = secrets.token_hex(16)
WHOLE_REPLY_CHARACTERS = 2**20


class Later:
    """Stands anywhere in a value, for JSON text that is read only as it is written."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self.pieces = pieces


def list_later(items: Iterable[Any]) -> Any:
    """Stands for a list."""

    def write() -> Iterator[str]:
        yield "["
        for place, item in enumerate(items):
            yield from write_pieces(item, "," if place else "")
        yield "]"

    return Later(write())


def write_pieces(value: Any, before: str = "", after: str = "") -> Iterator[str]:
    """One piece, unless it holds a `Later`."""
    waiting: list[Later] = []

    def mark(later: Any) -> str:
        if not isinstance(later, Later):
            raise TypeError(f"{type(later).__name__} cannot be written as JSON.")
        waiting.append(later)
        return MARK

    text = f"{before}{write_json(msgspec.to_builtins(value, enc_hook=mark))}{after}"
    *texts, last = text.split(f'"{MARK}"') if waiting else [text]
    for text, later in zip(texts, waiting, strict=True):
        yield text
        yield from later.pieces
    yield last


def reply_with_json(value: Any, **options: Any) -> HttpResponseBase:
    """A long one is streamed, and what it reads later stays in the view's workspace."""
    pieces = iter(partial(copy_context().run, next, write_pieces(value), None), None)
    start, size = [], 0
    for piece in pieces:
        start.append(piece)
        if size > WHOLE_REPLY_CHARACTERS:
            return StreamingHttpResponse(chain(start, pieces), content_type="application/json", **options)
        size += len(piece)
    return HttpResponse("".join(start), content_type="application/json", **options)
