"""Finds the read that gets the record which a write changes."""

import re
from collections.abc import Iterable

from apps.agents.releases.offers import Offer
from apps.agents.rules.validation import can_look_up
from apps.tools.definitions.shaping import list_arguments, list_required
from apps.tools.specs import Command

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def find_record_read(write: Offer, offers: Iterable[Offer]) -> Offer | None:
    """The one that its team named, or else the GET of the record that its path leads through."""
    reads = [offer for offer in offers if offer.skill is write.skill and offer is not write and can_look_up(offer)]
    if write.command.record:
        return next((read for read in reads if read.command.name == write.command.record), None)
    route = _outline(write.command)
    fitting = (
        read
        for read in reads
        if read.command.method == "GET"
        and _outline(read.command).endswith("{}")
        and f"{route}/".startswith(f"{_outline(read.command)}/")
    )
    return max(fitting, key=lambda read: len(_outline(read.command)), default=None)


def is_on_same_path(write: Command, read: Command) -> bool:
    return _outline(write) == _outline(read)


def pair_arguments(write: Command, read: Command) -> dict[str, str]:
    """For the read's required arguments, the write's that mean the same: by their place in the path, else by name."""
    names = list_arguments(write)
    pairs = {name: name for name in list_required(read) if name in names}
    shared = zip(_outline(read).split("/"), _outline(write).split("/"), strict=False)
    count = next((at for at, (ours, theirs) in enumerate(shared) if ours != theirs), None)
    in_path = "/".join(_outline(read).split("/")[:count]).count("{}")
    return pairs | dict(zip(_list_in_path(read)[:in_path], _list_in_path(write), strict=False))


def _outline(command: Command) -> str:
    return PLACEHOLDER.sub("{}", command.path.partition("?")[0]).rstrip("/")


def _list_in_path(command: Command) -> list[str]:
    by_wire_name = {place.name: name for name, place in command.placements.items() if place.location == "path"}
    return [by_wire_name.get(name, name) for name in PLACEHOLDER.findall(command.path.partition("?")[0])]
