"""Lets one long change work out each large value once, and before it takes the database's lock where it can."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

T = TypeVar("T")
V = TypeVar("V")

_known: ContextVar[dict[Hashable, Any] | None] = ContextVar("known", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """What `get_known` holds is dropped when the block ends."""
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def get_known() -> dict[Hashable, Any] | None:
    """None outside `reusing`."""
    return _known.get()


def reused(work: Callable[[V], T]) -> Callable[[V], T]:
    """For a pure function of a value that nobody changes. It knows a text by its content, and else only that object."""

    @wraps(work)
    def recall(value: V) -> T:
        if (known := _known.get()) is None:
            return work(value)
        key = (work, value if isinstance(value, str) else id(value))
        if key not in known:
            # With the value, so that no other gets its id.
            known[key] = (value, work(value))
        return known[key][1]

    return recall
