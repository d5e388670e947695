"""Lets one long change work out each large value once, and before it takes the database's lock where it can."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from django.db import transaction

T = TypeVar("T")

_known: ContextVar[dict[Hashable, Any] | None] = ContextVar("known", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """What `get_known` holds is dropped when the outermost block ends."""
    known = _known.get()
    token = _known.set({} if known is None else known)
    try:
        yield
    finally:
        _known.reset(token)


@contextmanager
def atomic_after(prepare: Callable[[], object]) -> Iterator[None]:
    """A transaction that finds its slow work done, since on SQLite every workspace's messages wait for it.

    `prepare` only fills the memory of `reused` functions. The block must be right without it, so whatever
    someone else changes in between is simply worked out again. Inside another, that one prepares for both.
    """
    is_outermost = _known.get() is None
    with reusing():
        if is_outermost:
            prepare()
        with transaction.atomic():
            yield


def get_known() -> dict[Hashable, Any] | None:
    """None outside `reusing`."""
    return _known.get()


def reused(work: Callable[..., T]) -> Callable[..., T]:
    """For a pure function of values that nobody changes. It knows a text by its content, and else only that object."""

    @wraps(work)
    def recall(*values: Any) -> T:
        if (known := _known.get()) is None:
            return work(*values)
        if (key := _make_key(recall, values)) not in known:
            # With the values, so that no others get their ids.
            known[key] = (values, work(*values))
        return known[key][1]

    return recall


def note_result(function: Callable[..., T], *values: Any, result: T) -> None:
    """Spares a `reused` function its work, where the caller has what it would return."""
    if (known := _known.get()) is not None:
        known[_make_key(function, values)] = (values, result)


def _make_key(function: Callable[..., Any], values: tuple[Any, ...]) -> Hashable:
    return function, *[value if isinstance(value, str) else id(value) for value in values]
