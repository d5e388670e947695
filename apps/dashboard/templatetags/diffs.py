"""Lays changes out as lines, within limits that keep a huge diff readable and quick."""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff
from itertools import islice
from typing import Any

from django import template
from django.utils.text import Truncator

from apps.core.formats.diffs import Change

MAX_CHANGES = 100
MAX_TEXT_LINES = 300
MAX_VALUE_LINES = 40
MAX_LINE_CHARACTERS = 2_000
# difflib takes quadratic time at worst.
MAX_COMPARED_LINES = 2_000
LONG_LINE_CHARACTERS = 200
SENTENCE_END = re.compile(r"(?<=[.!?]) ")

register = template.Library()


@register.simple_tag
def lay_out_changes(changes: Sequence[Change]) -> dict[str, Any]:
    return {"shown": [_lay_out(change) for change in changes[:MAX_CHANGES]], "left_out": len(changes[MAX_CHANGES:])}


def _lay_out(change: Change) -> dict[str, Any]:
    """Each line is marked "-", "+", a space, or "@" for lines that were skipped."""
    old = [] if change.kind == "added" else _to_lines(change.old)
    new = [] if change.kind == "removed" else _to_lines(change.new)
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    compared = slice(max(0, same - 2), same + MAX_COMPARED_LINES)
    # The first three lines are file names and a position.
    lines = list(islice(unified_diff(old[compared], new[compared], n=2, lineterm=""), 3, None))
    limit = MAX_TEXT_LINES if isinstance(change.new, str) else MAX_VALUE_LINES
    return {
        "change": change,
        "lines": [(line[0], Truncator(line[1:]).chars(MAX_LINE_CHARACTERS)) for line in lines[:limit]],
        "is_cut": len(lines) > limit or old[compared.stop :] != new[compared.stop :],
    }


def _to_lines(value: Any) -> list[str]:
    if isinstance(value, str):
        # A paragraph is compared by sentence, or one changed word would mark all of it.
        split = (SENTENCE_END.split(line) if len(line) > LONG_LINE_CHARACTERS else [line] for line in value.split("\n"))
        return [part for parts in split for part in parts]
    if isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value):
        return list(value)
    return json.dumps(value, indent=2, ensure_ascii=False).split("\n")
