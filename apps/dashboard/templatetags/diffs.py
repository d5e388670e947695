"""Lays changes out as lines, within limits that keep a huge diff readable and quick."""

import json
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from typing import Any

from django import template

from apps.core.diffs import Change

MAX_CHANGES = 100
MAX_LINES = 60
MAX_LINE_CHARACTERS = 2_000
# difflib takes quadratic time at worst.
MAX_COMPARED_LINES = 2_000

register = template.Library()


@register.simple_tag
def lay_out_changes(changes: Sequence[Change]) -> dict[str, Any]:
    shown = []
    for change in changes[:MAX_CHANGES]:
        lines = list(islice(_compare_lines(change), MAX_LINES + 1))
        rows = [(line[0], line[1 : MAX_LINE_CHARACTERS + 2]) for line in lines[:MAX_LINES]]
        shown.append({"change": change, "lines": rows, "is_cut": len(lines) > MAX_LINES})
    return {"shown": shown, "left_out": len(changes) - len(shown), "width": MAX_LINE_CHARACTERS}


def _compare_lines(change: Change) -> Iterator[str]:
    """Each line starts with "-", "+", a space, or "@" for lines that were skipped."""
    old = [] if change.kind == "added" else _to_lines(change.old)
    new = [] if change.kind == "removed" else _to_lines(change.new)
    if min(len(old), len(new)) > MAX_COMPARED_LINES:
        start = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        old, new = old[start : start + MAX_COMPARED_LINES], new[start : start + MAX_COMPARED_LINES]
    # The first three lines are file names and a position.
    return islice(unified_diff(old, new, n=2, lineterm=""), 3, None)


def _to_lines(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.split("\n")
    if isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value):
        return list(value)
    return json.dumps(value, indent=2, ensure_ascii=False).split("\n")
