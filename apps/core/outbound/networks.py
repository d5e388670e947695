"""Which private networks the work in hand may reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings

_is_trusted: ContextVar[Callable[[], bool] | None] = ContextVar("is_trusted", default=None)
_is_serving = False


@contextmanager
def on_behalf_of(is_trusted: Callable[[], bool]) -> Iterator[None]:
    """For a workspace's work. `is_trusted` is asked only when a request is about to leave."""
    outer = _is_trusted.get()
    _is_trusted.set(is_trusted)
    try:
        yield
    finally:
        _is_trusted.set(outer)


def begin_serving() -> None:
    """From now on, work on nobody's behalf is not the operator's command but a thread that has lost its context."""
    global _is_serving
    _is_serving = True


def is_for_untrusted_workspace() -> bool:
    is_trusted = _is_trusted.get()
    return is_trusted is not None and not is_trusted()


def get_allowed_networks() -> tuple[str, ...]:
    is_trusted = _is_trusted.get()
    if settings.ALLOWED_NETWORKS and (is_trusted() if is_trusted else not _is_serving):
        return tuple(settings.ALLOWED_NETWORKS)
    return ()
