"""Arguments that the workspace fixes, through `metadata["x-tool-parameters"]`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from apps.agents.releases.offers import Offer
from apps.core.errors import Refused

METADATA_KEY = "x-tool-parameters"

Targets = Mapping[str, list[Offer]]


class Fixed(NamedTuple):
    value: Any
    # "agent", "visitor" or "session".
    scope: str


def index_targets(offers: Iterable[Offer]) -> Targets:
    """The commands that each key names: `type:command`, or `type:tool` for all of a tool's commands."""
    targets = defaultdict(list)
    for offer in offers:
        for name in {offer.name, offer.command.name, offer.skill.name}:
            targets[f"{offer.skill.tool.kind}:{name}"].append(offer)
    return dict(targets)


def check_fixed_arguments(table: Any, targets: Targets, *, allows_empty: bool = False) -> None:
    """A key that fixed nothing would leave the model free to fill that argument, so it is an error."""

    def refuse(message: str) -> Refused:
        return Refused("bad_fixed_arguments", f"{METADATA_KEY}: {message}", field="metadata")

    if not isinstance(table, dict) or not all(isinstance(values, dict) for values in table.values()):
        raise refuse('give an object such as {"openapi:orderStatus": {"customer_id": 42}}.')
    for key, values in table.items():
        if key not in targets:
            near = [known for known in targets if known.partition(":")[2] == key.rpartition(":")[2]]
            hint = f" Did you mean {near[0]}?" if near else " A key is the tool's type, a colon and the command's name."
            raise refuse(f"{key} matches none of the agent's commands.{hint}")
        for argument, value in values.items():
            if not any(_takers(targets, key, argument)):
                raise refuse(f"{key} has no argument named {argument}.")
            # From a site's code, an empty value is an unset variable, and an API reads an empty filter as everyone's.
            if value is None or (value in ("", [], {}) and not allows_empty):
                raise refuse(f"{key} gives {argument} no value.")


def merge_fixed_arguments(targets: Targets, **scopes: Mapping[str, Any]) -> dict[str, dict[str, Fixed]]:
    """By command and argument. A later scope beats an earlier one, and a command's key beats its tool's."""
    merged: dict[str, dict[str, Fixed]] = defaultdict(dict)
    for scope, table in scopes.items():
        for key in sorted(table, key=lambda key: -len(targets.get(key, ()))):
            for argument, value in table[key].items():
                for offer in _takers(targets, key, argument):
                    merged[offer.name][argument] = Fixed(value, scope)
    return dict(merged)


def list_in_force(table: Mapping[str, Any], targets: Targets) -> list[str]:
    """Each argument that is fixed, as "region of KEY", and for a tool's key also as "region in COMMAND'S KEY"."""
    found = []
    for key, values in table.items():
        for name in values:
            commands = [f"{offer.skill.tool.kind}:{offer.name}" for offer in _takers(targets, key, name)]
            found += [f"{name} of {key}"] if commands else []
            found += [f"{name} in {command}" for command in commands if command != key]
    return found


def list_lapsed(before: Iterable[str], in_force: Iterable[str], targets: Targets) -> list[str]:
    """A tool's key follows a command that is renamed, so there only a command that is still offered can lapse."""
    kept = set(in_force)
    gone = ((each, *each.rsplit(" ", 2)[1:]) for each in before if each not in kept)
    return [each for each, word, key in gone if word != "in" or key in targets]


def _takers(targets: Targets, key: str, argument: str) -> Iterator[Offer]:
    return (offer for offer in targets.get(key, ()) if argument in offer.command.parameters.get("properties", {}))
