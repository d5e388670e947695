"""Carries an editor's changes over to a newer import of the same source."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from apps.tools.specs import Command


def keep_edits(
    *, imported: Sequence[Command], draft: Sequence[Command], fresh: Sequence[Command]
) -> tuple[Command, ...]:
    """Merges three ways. `imported` is what the old source compiles to, `draft` is that with the editor's
    changes, and `fresh` is what the new source compiles to.

    An edited field keeps its edit, and any other follows the source. Commands that the editor removed stay
    out, and those the editor added stay in.
    """
    edited = _match(imported, draft)
    merged = []
    for command, old in zip(fresh, _match(fresh, imported), strict=True):
        if old is None:
            merged.append(command)
        elif (ours := edited[old]) is not None:
            merged.append(_apply_edits(imported[old], draft[ours], command))
    names, matched = {command.name for command in merged}, set(edited)
    added = [command for index, command in enumerate(draft) if index not in matched and command.name not in names]
    return (*merged, *added)


def _match(commands: Sequence[Command], others: Sequence[Command]) -> list[int | None]:
    """For each command, the index of the same operation among `others`: by its route, else by its name."""
    counts = Counter((command.method, command.path) for command in others)
    by_route = {(c.method, c.path): i for i, c in enumerate(others) if c.path and counts[c.method, c.path] == 1}
    matches = [by_route.pop((command.method, command.path), None) for command in commands]
    taken = set(matches)
    by_name = {command.name: index for index, command in enumerate(others) if index not in taken}
    return [by_name.pop(c.name, None) if match is None else match for c, match in zip(commands, matches, strict=True)]


def _apply_edits(old: Command, ours: Command, fresh: Command) -> Command:
    edits = {name: value for name, value in asdict(ours).items() if value != getattr(old, name)}
    # Storing a draft tidies its schema, which is no edit; and the source knows best what the API takes.
    edits.pop("parameters", None)
    edits.pop("placements", None)
    command = replace(fresh, **edits)
    return replace(command, enabled=False) if command.unsupported_reason else command
