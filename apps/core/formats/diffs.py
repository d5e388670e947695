from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["added", "removed", "changed"]
    path: tuple[str, ...]
    old: Any = None
    new: Any = None

    @property
    def where(self) -> str:
        return " > ".join(self.path)


def find_changes(old: Any, new: Any) -> list[Change]:
    """The differences between two specs or JSON values. Lists of named things are matched by name."""
    return list(_compare(msgspec.to_builtins(old), msgspec.to_builtins(new), ()))


def _compare(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Change]:
    if _is_same(old, new):
        return
    before, after = _by_name(old), _by_name(new)
    if before is None or after is None:
        yield Change("changed", path, old, new)
        return
    for name in {**before, **after}:
        if name not in after:
            yield Change("removed", (*path, name), old=before[name])
        elif name not in before:
            yield Change("added", (*path, name), new=after[name])
        else:
            yield from _compare(before[name], after[name], (*path, name))


def _is_same(old: Any, new: Any) -> bool:
    # In Python, True equals 1.
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _by_name(value: Any) -> dict[str, Any] | None:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple) and all(isinstance(item, dict) and "name" in item for item in value):
        named = {str(item["name"]): item for item in value}
        return named if len(named) == len(value) else None
    return None
