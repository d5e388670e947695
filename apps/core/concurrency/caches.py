"""What a process remembers, within one budget of bytes. A count bounds nothing where a workspace sets the size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.conf import settings

from apps.core.concurrency.waiting import make_thread_lock

P = ParamSpec("P")
T = TypeVar("T")

# For the key, the value and their place here, however small they are.
ENTRY_BYTES = 1024


class _Memory:
    """Drops what was used longest ago."""

    def __init__(self) -> None:
        self._lock = make_thread_lock()
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0

    def find(self, key: Hashable) -> tuple[Any, int] | None:
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
        return entry

    def keep(self, key: Hashable, value: Any, size: int) -> None:
        budget = settings.CACHE_BYTES
        # One giant must neither drop all the others nor be made again for each use.
        size = min(size, budget * 3 // 4)
        with self._lock:
            self._bytes += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
            while self._bytes > budget:
                self._bytes -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._bytes = 0


_memory = _Memory()
forget_all = _memory.clear


def remember(weigh: Callable[..., int]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Caches by the positional arguments. `weigh(value, *args)` estimates the bytes that they all keep alive."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def recall(*args: Any) -> T:
            if entry := _memory.find(key := (function, args)):
                return entry[0]
            value = function(*args)  # type: ignore[call-arg]
            _memory.keep(key, value, ENTRY_BYTES + weigh(value, *args))
            return value

        return recall  # type: ignore[return-value]

    return decorate
