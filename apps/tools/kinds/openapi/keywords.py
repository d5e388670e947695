"""The keywords of a schema that hold no other schema, made valid and able to be met."""

import json
import re
from typing import Any

import re2
from jsonschema_rs import Draft202012Validator

from apps.core.concurrency.caches import remember
from apps.core.schemas.validation import RE2_OPTIONS
from apps.tools.kinds.openapi.document import Node, as_list, as_text, is_true

TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **dict.fromkeys(("file", "str", "text", "date", "datetime", "date-time", "uuid"), "string"),
    **dict.fromkeys(("int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **{"bool": "boolean", "list": "array", "dict": "object", "map": "object"},
}
TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
COUNTS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
BOUNDS = (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"))
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")
# JavaScript's /.../ around a pattern.
SLASHED = re.compile(r"/(\^.*|.*\$)/([gimsu]*)")
# Engines disagree on what these mean inside a character class.
UNPORTABLE = re.compile(r"\[\[|\[:\w+:\]|--|&&|~~|\|\|")
ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]")
# No text has its start after a character, or its end before one.
MISPLACED_ANCHOR = re.compile(r"(?:[\w/.-]|(?<!\?):)\^|\$[\w/:-]")


def read_types(value: Any) -> list[str]:
    if not isinstance(value, list):
        return [TYPES[name]] if (name := as_text(value).lower()) in TYPES else []
    # YAML reads an unquoted null as no value.
    names = ("null" if name is None else as_text(name).lower() for name in value)
    return list(dict.fromkeys(TYPES[name] for name in names if name in TYPES))


def read_enum(values: list[Any], types: list[str]) -> list[Any]:
    """The values as the declared type where they can be, since a YAML author seldom quotes 1 or true."""
    fitted = [fit for value in values if (fit := fit_value(value, types)) is not None]
    kept = fitted or [value for value in values if value is not None]
    return list({repr(value): value for value in kept}.values())


def fit_value(value: Any, types: list[str]) -> Any:
    """The value as one of the types, or None."""
    kind = TYPE_OF.get(type(value))
    if not types or kind in types or (kind == "integer" and "number" in types):
        return value
    if kind == "number" and "integer" in types and value.is_integer():
        return int(value)
    if kind in ("integer", "number", "boolean") and "string" in types:
        return json.dumps(value)
    if kind == "string" and "boolean" in types:
        return {"true": True, "false": False}.get(value.lower())
    if kind == "string" and NUMBER.fullmatch(value):
        return fit_value(json.loads(value), types)
    return None


def read_limits(source: Node, types: list[str]) -> Node:
    limits: Node = {}
    for kind in types or ("string", "number", "array", "object"):
        if kind in ("integer", "number"):
            limits |= _read_bounds(source)
            continue
        if kind in COUNTS and not source.keys().isdisjoint(COUNTS[kind]):
            least, most = (fit_value(source.get(key), ["integer"]) for key in COUNTS[kind])
            if least is None or most is None or least <= most:
                counts = zip(COUNTS[kind], (least, most), strict=True)
                limits |= {key: count for key, count in counts if count is not None and count > 0}
        if kind == "array" and is_true(source.get("uniqueItems")):
            limits["uniqueItems"] = True
        if kind == "string" and "pattern" in source and (pattern := read_pattern(as_text(source["pattern"]))):
            limits["pattern"] = pattern
    return limits


def _read_bounds(source: Node) -> Node:
    bounds: Node = {}
    for inclusive, exclusive in BOUNDS:
        if (bound := fit_value(source.get(exclusive), ["number"])) is not None:
            bounds[exclusive] = bound
        if (bound := fit_value(source.get(inclusive), ["number"])) is not None:
            bounds[exclusive if is_true(source.get(exclusive)) else inclusive] = bound
    lower, upper = ([bounds[key] for key in keys if key in bounds] for keys in BOUNDS)
    if lower and upper and max(lower) > min(upper):
        return {}
    # A fraction is left out: in binary, 19.99 is no multiple of 0.01.
    if (step := fit_value(source.get("multipleOf"), ["integer"])) and step > 0:
        bounds["multipleOf"] = step
    return bounds


@remember(lambda found, pattern: 2 * len(pattern))
def read_pattern(pattern: str) -> str:
    """The pattern if it can match, runs in linear time and is valid in JavaScript and Python alike, else nothing."""
    if slashed := SLASHED.fullmatch(pattern):
        pattern = "" if "i" in slashed[2] else slashed[1]
    if len(pattern) > 2000 or UNPORTABLE.search(pattern) or MISPLACED_ANCHOR.search(ESCAPE_OR_CLASS.sub("x", pattern)):
        return ""
    try:
        re2.compile(pattern, RE2_OPTIONS)
        re.compile(pattern)
        Draft202012Validator({"pattern": pattern})
    except (re2.error, re.error, ValueError, RecursionError, OverflowError):
        return ""
    return pattern


def read_notes(source: Node, types: list[str], enum: list[Any]) -> Node:
    """What helps a model fill the value in."""
    notes: Node = {}
    # Some generators put a field's comment in its title. A short title only repeats the name.
    if description := as_text(source.get("description")) or as_text(source.get("x-ms-summary")):
        notes["description"] = description
    elif (title := as_text(source.get("title"))).count(" ") > 2:
        notes["description"] = title
    if "default" in source:
        default = fit_value(source["default"], types)
        if default not in (None, "") and (not enum or default in enum):
            notes["default"] = default
    if not enum and ("example" in source or "examples" in source):
        given = (fit_value(value, types) for value in (source.get("example"), *as_list(source.get("examples"))))
        if examples := [value for value in given if isinstance(value, str | int | float) and len(str(value)) < 200]:
            notes["examples"] = examples[:3]
    if is_true(source.get("deprecated")):
        notes["deprecated"] = True
    return notes
