"""Describes functions to a small model, in as much detail as its fixed prompt has room for."""

from collections.abc import Sequence
from typing import Any

from apps.inference.routing.catalogue import Listing
from apps.inference.routing.grammar import ANYTHING
from apps.inference.text import byte_size, first_sentence, to_json

TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict", "null": "None"}
MAX_DESCRIPTION = 400
MAX_NOTE = 240
BRIEF_OPTIONAL = 10
BRIEF_CHOICES = 6


def write_menu(listings: Sequence[Listing], room_bytes: int) -> str | None:
    """With a note on each parameter, or else in brief. None if even that is too long."""
    for write in (describe_fully, describe_briefly):
        entries, size = [], 0
        for listing in listings:
            entries.append(write(listing))
            if (size := size + byte_size(entries[-1])) > room_bytes:
                break
        else:
            return "\n".join(entries)
    return None


def describe_fully(listing: Listing) -> str:
    description = " ".join(listing.function.description[: 2 * MAX_DESCRIPTION].split())[:MAX_DESCRIPTION]
    notes = _list_notes(listing.outline, "  ")
    return "\n".join(
        [f"{_write_signature(listing, list(listing.outline['properties']), None)} # {description}", *notes]
    )


def describe_briefly(listing: Listing) -> str:
    names = list(listing.outline["properties"])[: len(listing.outline["required"]) + BRIEF_OPTIONAL]
    return f"{_write_signature(listing, names, BRIEF_CHOICES)} # {first_sentence(listing.function.description, 120)}"


def _write_signature(listing: Listing, names: list[str], most_choices: int | None) -> str:
    def write(name: str) -> str:
        kind = _name_type(listing.outline["properties"][name], most_choices)
        shown = "" if most_choices and kind == "str" else f": {kind}"
        return f"{name}{'' if name in listing.outline['required'] else '?'}{shown}"

    return f"{listing.alias}({', '.join(map(write, names))})"


def _list_notes(schema: dict[str, Any], indent: str) -> list[str]:
    notes = []
    for name, each in schema.get("properties", {}).items():
        inner = [
            n for branch in each.get("anyOf", [each]) for n in _list_notes(branch.get("items", branch), f"{indent}  ")
        ]
        note = each.get("description", "")[:MAX_NOTE]
        if len(indent) > 2:
            notes.append(f"{indent}{name} ({_name_type(each, None)}): {note}".removesuffix(": "))
        elif note.strip() or inner:
            notes.append(f"{indent}{name}: {note}")
        notes += inner
    return notes


def _name_type(schema: dict[str, Any], most_choices: int | None) -> str:
    if "enum" in schema:
        return "|".join(map(to_json, schema["enum"][:most_choices]))
    if schema.get("anyOf") == ANYTHING["anyOf"]:
        return "any"
    if "anyOf" in schema:
        return "|".join(dict.fromkeys(_name_type(each, most_choices) for each in schema["anyOf"]))
    return f"list[{_name_type(schema['items'], most_choices)}]" if "items" in schema else TYPES[schema["type"]]
