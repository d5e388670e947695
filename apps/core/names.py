"""The names of workspaces, tools, commands, agents and secrets."""

import re
from collections.abc import Iterable
from itertools import count

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
NAME_RULE = "Use up to 64 letters, digits, underscores and hyphens"


def make_name(text: str) -> str:
    """A valid name that is as close to `text` as can be."""
    return text if NAME.fullmatch(text) else re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")[:64]


def find_free_name(name: str, taken: Iterable[str]) -> str:
    """`name` itself, or with the lowest number after it that is not taken."""
    candidates = (name if number == 1 else f"{name[:58]}_{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)
