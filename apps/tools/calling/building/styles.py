"""Writes one value in one of OpenAPI's parameter styles."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from apps.core.errors import Refused
from apps.core.outbound.addresses import STRAY_PERCENT
from apps.tools.specs import Placement

Encode = Callable[[str], str]
Pair = tuple[str, str]

DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
STYLES = frozenset({"simple", "label", "matrix", "form", "cookie", "deepObject", *DELIMITERS})
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")


def escape(text: str) -> str:
    return quote(text, safe="")


def escape_reserved(text: str) -> str:
    """For `allowReserved`: keeps escapes and reserved characters, but none that would end the value."""
    return quote(STRAY_PERCENT.sub("%25", text), safe="%:/?@!$'()*,=")


def strip_media_type(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return strip_media_type(media_type).endswith(("/json", "+json"))


def write_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def write_text(value: Any, media_type: str | None = None) -> str:
    """Text as it is, unless the media type is JSON; anything else as JSON spells it."""
    if isinstance(value, str) and not (media_type and is_json(media_type)):
        return value
    return write_json(value)


def check_one_line(name: str, text: str) -> str:
    if CONTROL_CHARACTER.search(text):
        raise Refused("bad_arguments", f"{name} cannot hold a line break or another control character.")
    return text


def write_single(placement: Placement, value: Any, encode: Encode) -> str:
    """The value as one piece of text, for a path or a header."""
    if placement.media_type:
        return encode(write_text(value, placement.media_type))
    if placement.style == "matrix":
        pairs = write_pairs(placement, value, encode, explode=bool(placement.explode))
        return "".join(f";{encode(name)}={text}" if text else f";{encode(name)}" for name, text in pairs)
    prefix = "." if placement.style == "label" else ""
    if not placement.explode:
        return prefix + _join(placement, value, encode)
    if isinstance(value, dict):
        items = [f"{encode(key)}={encode(write_text(member))}" for key, member in value.items() if member is not None]
    else:
        items = [encode(write_text(item)) for item in list_items(value)]
    return prefix + (prefix or ",").join(items)


def write_pairs(placement: Placement, value: Any, encode: Encode, *, explode: bool | None = None) -> list[Pair]:
    """The value as names, which are left unencoded, and encoded values: for a query, a form or cookies."""
    name = placement.name
    if value is None:
        return []
    if placement.media_type:
        return [(name, encode(write_text(value, placement.media_type)))]
    if placement.style == "deepObject":
        return [(key, encode(text)) for key, text in _nest(name, value)]
    if explode is None:
        explode = placement.style in (None, "form", "cookie") if placement.explode is None else placement.explode
    if not explode:
        return [(name, _join(placement, value, encode))] if value not in ([], {}) else []
    members = value.items() if isinstance(value, dict) else [(name, value)]
    return [(key, encode(write_text(item))) for key, member in members for item in list_items(member)]


def write_owned_pairs(
    placed: Iterable[tuple[Placement, Any]], fixed: Iterable[str], write: Callable[[Placement, Any], list[Pair]]
) -> list[Pair]:
    """The pairs of all arguments in one location, less any that has a fixed name or another argument's.

    Servers differ in what they take for the same name, so `KEY` and `key[]` both count as `key`.
    """
    placed = list(placed)
    fixed = {name.lower() for name in fixed}
    declared = {placement.name.lower() for placement, _ in placed}
    pairs = []
    for placement, value in placed:
        own = placement.name.lower()
        for name, text in write(placement, value):
            spellings = {name.lower(), name.lower().partition("[")[0]}
            if fixed.isdisjoint(spellings) and (name == placement.name or declared.isdisjoint(spellings - {own})):
                pairs.append((name, text))
    return pairs


def list_items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _join(placement: Placement, value: Any, encode: Encode) -> str:
    if isinstance(value, dict):
        value = [part for member in value.items() if member[1] is not None for part in member]
    delimiter = encode(DELIMITERS[placement.style]) if placement.style in DELIMITERS else ","
    return delimiter.join(encode(write_text(item)) for item in list_items(value))


def _nest(name: str, value: Any) -> Iterator[Pair]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nest(f"{name}[{key}]", member)
    elif value is not None:
        yield name, write_text(value)
