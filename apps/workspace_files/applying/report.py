"""What applying a file did, as lines to read."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import unified_diff
from typing import Any

import msgspec
from django.db import transaction

from apps.core.concurrency.reuse import reused
from apps.core.formats.diffs import Change, find_changes

SIGNS = {"added": "+", "removed": "-", "changed": "~"}
MAX_SHOWN_CHARACTERS = 100


class Held(msgspec.Struct):
    """A release that its checks keep out of production."""

    agent: str
    release: int
    code: str
    message: str


class Report(msgspec.Struct):
    workspace: str
    # The differences, then what was published and deployed. Empty if the workspace was already as the file has it.
    changes: list[str] = []
    notes: list[str] = []
    held: list[Held] = []
    # While a release is held: the differences that visitors would meet at once, which wait with it.
    waiting: list[str] = []

    @contextmanager
    def changing(self, subject: str, read: Callable[[], Any]) -> Iterator[None]:
        """Reports how the block changes what `read` returns, and undoes it, audit events and all, if that is nothing.

        Comparing what was stored, rather than what the file says, keeps this right however saving tidies a value.
        The block must not change the object that `read` has returned.
        """
        before = read()
        with transaction.atomic():
            yield
            if not (lines := describe_changes(subject, before, read())):
                transaction.set_rollback(True)
            self.changes += lines


@reused
def describe_changes(subject: str, before: Any, after: Any) -> list[str]:
    before, after = msgspec.to_builtins(before), msgspec.to_builtins(after)
    if json.dumps(before) == json.dumps(after):
        return []
    if before is None:
        return [f"+ {subject}"]
    lines = [line for change in find_changes(before, after) for line in _describe(change)]
    return [f"~ {subject}", *(f"    {line}" for line in lines or ["~ order or spelling"])]


def _describe(change: Change) -> list[str]:
    head = f"{SIGNS[change.kind]} {change.where}"
    if change.kind != "changed":
        value = change.new if change.kind == "added" else change.old
        return [head if isinstance(value, dict) else f"{head}: {_show(value)}"]
    if isinstance(change.old, str) and isinstance(change.new, str):
        old, new = change.old.splitlines(), change.new.splitlines()
        is_short = max(len(old), len(new)) <= 1 and max(len(change.old), len(change.new)) < MAX_SHOWN_CHARACTERS
    else:
        old, new = (json.dumps(v, indent=1, ensure_ascii=False).splitlines() for v in (change.old, change.new))
        is_short = max(len(json.dumps(change.old)), len(json.dumps(change.new))) < MAX_SHOWN_CHARACTERS
    if is_short:
        return [f"{head}: {_show(change.old)} -> {_show(change.new)}"]
    # The first two lines of a unified diff name its files.
    return [head, *(f"    {line}" for line in list(unified_diff(old, new, n=1, lineterm=""))[2:])]


def _show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]}..."
