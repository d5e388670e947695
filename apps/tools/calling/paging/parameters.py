"""Tells which of a command's arguments pick a page of its list."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from apps.tools.specs import Command, Paging

AUTO = Paging()

# Each is matched against a whole name, as `fold` gives it.
PAGE = re.compile(r"(?:current)?page(?:number|num|no|nr|index)?")
OFFSET = re.compile(r"(?:page)?offset|skip(?:count)?|start(?:at|index|row|position)|firstresult")
CURSOR = re.compile(
    r"(?:page|start|next|after)?cursor|(?:next|page|nextpage|pagination|continuation|skip|batch)token|continuation"
    r"|xmscontinuation|marker|startingafter|startkey|pageinfo|pageafter|scrollid"
)
BACKWARD = re.compile(r"(?:ending|page)before|(?:before|prev|previous)cursor")
SIZE = re.compile(
    r"(?:page)?limit|(?:items|results)?perpage|(?:max)?page(?:size|len|length)|max(?:results|rows|items|records)"
)
# These may as well be a date, a place or a shoe's size, so their descriptions have to agree.
PERHAPS = {
    "page": re.compile("p"),
    "offset": re.compile("start|from"),
    "cursor": re.compile("after|start|next|token|continue|bookmark|since|afterid|sinceid"),
    "backward": re.compile("before"),
    "size": re.compile("size|count|top|take|rows|first|max|num"),
}
ABOUT_PAGES = re.compile(
    r"(?i)\b(?:pag(?:es?|ing|inat\w+)|cursors?|continuation|previous (?:request|response)|start after)\b"
)
ABOUT_NUMBER = re.compile(r"(?i)\b(?:number|paginat\w+|results|(?:selected|which) page)\b")
ABOUT_ROWS = re.compile(
    r"(?i)\b(?:number|amount|many|index|offset|first|beginning)\b.{0,30}\b(?:results?|items?|records?|rows?|entries|return|skip|fetch)\b"
    r"|\brow number|\bto skip"
)
ABOUT_TIME = re.compile(r"\b(?:dates?|time(?:stamp|zone)?|utc|epoch|(?:milli)?seconds|minutes|hours)\b", re.IGNORECASE)
FROM_ONE = re.compile(r"(?i)\b(?:1|one)[- ](?:based|indexed)|\bstart\w* (?:at|from|with) (?:1|one)\b")


@dataclass(frozen=True, slots=True)
class Controls:
    """The names of a command's paging arguments."""

    page: str = ""
    offset: str = ""
    cursor: str = ""
    backward: str = ""
    size: str = ""

    @property
    def positions(self) -> list[str]:
        return [name for name in (self.page, self.offset, self.cursor, self.backward) if name]


def list_paging_parameters(command: Command) -> frozenset[str]:
    """Those that a caller can do without, since reading the whole list fills them in."""
    controls = find_controls(command)
    if not controls.positions:
        return frozenset()
    return frozenset({*controls.positions, controls.size} - {"", *command.parameters.get("required", ())})


def can_be_followed(command: Command) -> bool:
    """Whether it is a read that Callboard itself sends: an HTTP request, or a call to an MCP server."""
    return bool(command.method or command.path) and not command.is_write and (command.paging or AUTO).style != "off"


def find_controls(command: Command) -> Controls:
    if not can_be_followed(command):
        return Controls()
    paging, found = command.paging or AUTO, dict[str, str]()
    names = {name: fold(get_wire_name(command, name)) for name in command.parameters.get("properties", ())}
    has_size = any(SIZE.fullmatch(folded) or folded in ("size", "count") for folded in names.values())
    for name, folded in names.items():
        placement = command.placements.get(name)
        if name not in (paging.parameter, paging.size) and not (placement and placement.location == "path"):
            found.setdefault(_find_role(folded, get_schema(command, name), has_size), name)
    found.pop("", None)
    if paging.style in ("page", "offset", "cursor"):
        found = {role: name for role, name in found.items() if role in (paging.style, "size", "backward")}
    if paging.parameter:
        found["cursor" if paging.style == "link" else paging.style] = paging.parameter
    if paging.size:
        found["size"] = paging.size
    return Controls(**found)


def find_first(command: Command, name: str) -> int | None:
    """The number of the first page or row, where the editor or the schema says it."""
    schema = get_schema(command, name)
    said = ((command.paging or AUTO).first, schema.get("default"), schema.get("minimum"))
    numbers = [number for each in said if (number := read_count(each)) in (0, 1)]
    return numbers[0] if numbers else 1 if FROM_ONE.search(_describe(schema)) else None


def get_schema(command: Command, name: str) -> dict[str, Any]:
    schema = command.parameters.get("properties", {}).get(name)
    if not isinstance(schema, dict):
        return {}
    # An optional argument is often written as "this, or null".
    choices = [each for each in schema.get("anyOf", ()) if isinstance(each, dict) and each.get("type") != "null"]
    return choices[0] | schema if len(choices) == 1 else schema


def is_about_time(schema: dict[str, Any]) -> bool:
    text = _describe(schema)
    return str(schema.get("format")).startswith("date") or bool(
        ABOUT_TIME.search(text) and not ABOUT_PAGES.search(text)
    )


def get_wire_name(command: Command, name: str) -> str:
    return command.placements[name].name if name in command.placements else name


def read_count(value: Any) -> int | None:
    """A whole number that is not negative, also as text."""
    return int(value) if isinstance(value, int | str) and re.fullmatch(r"[0-9]{1,15}", str(value)) else None


def fold(name: str) -> str:
    """`page[size]`, `pageSize` and `page_size` are all "pagesize"."""
    return _fold(name[:60])


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _describe(schema: dict[str, Any]) -> str:
    return str(schema.get("description", ""))[:1000]


def _find_role(name: str, schema: dict[str, Any], has_size: bool) -> str:
    kind, text = schema.get("type", "string"), _describe(schema)
    kinds = set(kind) if isinstance(kind, list) else {kind}
    is_number, is_about_pages = bool(kinds & {"integer", "number"}), bool(ABOUT_PAGES.search(text))
    if not (is_number or "string" in kinds):
        return ""
    if SIZE.fullmatch(name):
        return "size"
    if CURSOR.fullmatch(name):
        return "cursor"
    if BACKWARD.fullmatch(name):
        return "backward"
    if "enum" in schema or is_about_time(schema):
        return ""
    if PAGE.fullmatch(name):
        if not is_number and re.search(r"(?i)cursor|token", text):
            return "cursor"
        # Or it names a page, as of a wiki.
        return "page" if is_number or (ABOUT_NUMBER.search(text) if text else has_size) else ""
    if OFFSET.fullmatch(name):
        return "offset"
    is_about_rows = bool(ABOUT_ROWS.search(text))
    roles = (
        ("page", "offset", "size", "cursor", "backward") if is_number or not is_about_pages else ("cursor", "backward")
    )
    role = next((role for role in roles if PERHAPS[role].fullmatch(name)), "")
    return role if is_about_pages or (role in ("offset", "size") and is_about_rows) else ""
