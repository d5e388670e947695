"""Meters what a workspace's editors ask of the server outside any conversation: imports and tests."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from apps.core.concurrency.counters import Addition, add_to_counters
from apps.tenants.metering.allowances import HOUR, MINUTE, admit, count, enforce, get_allowance, limit_per, settle, undo
from apps.tenants.models import Workspace

TESTS_PER_MINUTE = 120
# What an import counts for until it ends. That bounds how many run at once, and charges one whose process dies.
DEPOSIT_MS = 60_000


@contextmanager
def metering_import(workspace: Workspace) -> Iterator[None]:
    """By its time rather than one for each, since one document can cost as much as a thousand others."""
    seconds = workspace.quotas.import_seconds
    message = f"This workspace has used its {seconds:,} seconds an hour for importing tools. Try again later."
    deposit = enforce(limit_per(HOUR, f"imports:{workspace.pk}", seconds * 1000, message, amount=DEPOSIT_MS))
    with timing_import(workspace.pk, refund=undo(deposit)):
        yield


@contextmanager
def timing_import(workspace_id: int, *, refund: Iterable[Addition] = ()) -> Iterator[None]:
    """Charges without refusing, for what follows from an import that was let in."""
    started = time.monotonic()
    try:
        yield
    finally:
        ms = math.ceil((time.monotonic() - started) * 1000)
        add_to_counters([*refund, count(f"imports:{workspace_id}", ms, HOUR)])


@contextmanager
def metering_test(workspace: Workspace) -> Iterator[None]:
    """It counts as a message and as an answer under way. It needs no tokens, so a spent budget does not stop it."""
    message = f"This workspace has reached the limit of {TESTS_PER_MINUTE} tests a minute. Try again shortly."
    own = limit_per(MINUTE, f"tests:{workspace.pk}", TESTS_PER_MINUTE, message)
    admission = admit([get_allowance(workspace)._replace(daily_tokens=None)], own)
    try:
        yield
    finally:
        settle((), admission, tokens=0)
