"""A release names its secrets, so a draft's new value for `token` is saved beside it, as `token--2`.

A value that stands in for `token`, an environment's or a visitor's own, stands in for each of its versions too.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import TypeVar

from apps.core.errors import Refused
from apps.core.names import NAME

T = TypeVar("T")

VERSION = re.compile(r"(?<=.)--\d+$")


def strip_version(name: str) -> str:
    return VERSION.sub("", name)


def group_versions(names: Iterable[str]) -> dict[str, list[str]]:
    """By the secret's own name, oldest first."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: (strip_version(name), len(name), name)):
        groups.setdefault(strip_version(name), []).append(name)
    return groups


def name_next_version(name: str, taken: Collection[str]) -> str:
    free = next(each for number in count(2) if (each := f"{strip_version(name)}--{number}") not in taken)
    if not NAME.fullmatch(free):
        message = f"A release uses the secret {name}. Replace it under Secrets, or give the new value a shorter name."
        raise Refused("invalid", message, field="credentials", secret=name)
    return free


def pick_stand_ins(names: Iterable[str], values: Mapping[str, T]) -> dict[str, T]:
    """For each of `names` that has one among `values`."""
    keys = {name: name if name in values else strip_version(name) for name in names}
    return {name: values[key] for name, key in keys.items() if key in values}
