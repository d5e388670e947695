"""Checks JSON Schemas, and arguments against them, for the router and the caller alike."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import re2
from jsonschema_rs import Draft202012Validator, FancyRegexOptions, ValidationError

from apps.core.concurrency.caches import remember
from apps.core.errors import Refused
from apps.core.schemas.cost import check_cost

Path = tuple[str | int, ...]

MAX_DEPTH = 32
MAX_MESSAGES = 8
LEFT_OUT = object()
JSON_TYPES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number"}
# For `patternProperties`. Only lookarounds and back-references make this engine backtrack.
NAME_PATTERNS = FancyRegexOptions(backtrack_limit=10_000)
RE2_OPTIONS = re2.Options()
RE2_OPTIONS.log_errors = False


def check_schema(schema: dict[str, Any]) -> None:
    """Raises `Refused("bad_schema")` unless this is JSON Schema 2020-12 that refers to nothing outside itself."""
    _compile(schema)


def check_arguments(schema: dict[str, Any], arguments: Any) -> dict[str, Any]:
    """Returns the arguments as they are to be sent, leaving those given untouched.

    Arguments that the schema does not name are left out, and so is a null where none is allowed. A value of the
    wrong type that can mean only one thing, such as "5" for an integer, is converted.
    Raises `Refused("bad_arguments")`, whose `missing` detail lists the required arguments that were left out.
    """
    if not isinstance(arguments, dict):
        raise _refuse("The arguments must be a JSON object of names and values.")
    schema_json = msgspec.json.encode(schema)
    validator = _compile_once(schema_json)
    unknown = find_unknown_arguments(schema, arguments)
    checked = _copy({name: value for name, value in arguments.items() if name not in unknown})
    # One repair can uncover the next: text becomes an object, whose members are then looked at.
    for _ in range(MAX_DEPTH):
        if b'"$ref"' in schema_json or b'"$dynamicRef"' in schema_json:
            check_cost(schema, checked)
        if validator.is_valid(checked):
            return checked
        errors = list(validator.iter_errors(checked))
        if not (repairs := {path: value for error in errors for path, value in _find_repairs(error).items()}):
            break
        checked = _copy(checked, repairs)
    missing = [error.kind.as_dict()["property"] for error in errors if _is_missing(error) and not error.instance_path]
    raise _refuse(" ".join(list(dict.fromkeys(map(_explain, errors)))[:MAX_MESSAGES]), missing)


def find_unknown_arguments(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    unknown = [name for name in arguments if name not in schema.get("properties", ())]
    for part in _list_parts(schema) if unknown else ():
        if part.get("additionalProperties", False) is not False or "patternProperties" in part:
            return []
        unknown = [name for name in unknown if name not in (*part.get("properties", ()), *part.get("required", ()))]
    return unknown


def _list_parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        for part in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _list_parts(part)


class _LinearPattern:
    """The `pattern` keyword, in linear time. One that RE2 cannot run, such as a lookahead, is left to the API."""

    def __init__(self, parent_schema: Any, pattern: str, schema_path: Any) -> None:
        self.pattern = pattern

    def validate(self, instance: Any) -> None:
        with suppress(re2.error):
            pattern = re.sub(r"\\u([0-9A-Fa-f]{4})|\\.", _write_escape_for_re2, self.pattern)
            if isinstance(instance, str) and not re2.search(pattern, instance, RE2_OPTIONS):
                raise ValueError(f"the value does not match the pattern {self.pattern}")


class _Skipped:
    """A keyword that is left to the API, because the work of checking it doubles at each level of a schema."""

    def __init__(self, parent_schema: Any, value: Any, schema_path: Any) -> None:
        pass

    def validate(self, instance: Any) -> None:
        pass


def _write_escape_for_re2(escape: re.Match[str]) -> str:
    return rf"\x{{{escape[1]}}}" if escape[1] else escape[0]


@remember(lambda validator, schema_json: 30 * len(schema_json))
def _compile_once(schema_json: bytes) -> Draft202012Validator:
    return _compile(msgspec.json.decode(schema_json))


def _compile(schema: dict[str, Any]) -> Draft202012Validator:
    try:
        return Draft202012Validator(
            schema,
            offline=True,
            validate_formats=False,
            pattern_options=NAME_PATTERNS,
            keywords={"pattern": _LinearPattern, "unevaluatedProperties": _Skipped, "unevaluatedItems": _Skipped},
            mask="the value",
        )
    except ValidationError as error:
        where = f" at {_name_place(error.instance_path)}" if error.instance_path else ""
        raise Refused("bad_schema", f"The schema is not valid{where}: {error.message[:300]}.") from None
    except ValueError as error:
        raise Refused("bad_schema", f"The schema is not valid: {str(error)[:300]}.") from None


def _copy(value: Any, repairs: dict[Path, Any] | None = None, path: Path = ()) -> Any:
    if repairs:
        value = repairs.get(path, value)
    if len(path) > MAX_DEPTH:
        raise _refuse(f"{path[0]} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        members = ((_copy(str(key), None, path), _copy(v, repairs, (*path, key))) for key, v in value.items())
        return {key: member for key, member in members if member is not LEFT_OUT}
    if isinstance(value, list | tuple):
        return [_copy(item, repairs, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _refuse(f"{_name_place(path)} must be a finite number.")
        # JSON Schema takes 5.0 for an integer, but many servers do not.
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise _refuse(f"{_name_place(path)} holds half of a Unicode character.")
    return value


def _find_repairs(error: ValidationError) -> dict[Path, Any]:
    path, value, details = tuple(error.instance_path), error.instance, error.kind
    if not path and details.name not in ("anyOf", "oneOf"):
        return {}
    if (value is None or (value == "" and details.name == "type")) and isinstance(path[-1], str):
        return {path: LEFT_OUT}
    readings = []
    if details.name == "type":
        readings = _read_as(value, details.as_dict()["types"])
    elif details.name == "enum":
        readings = [option for option in details.as_dict()["options"] if _spell(option) == _spell(value)]
    elif details.name in ("anyOf", "oneOf"):
        branches = [[_find_repairs(cause) for cause in causes] for causes in _list_branches(error)]
        mended = [{p: v for repair in branch for p, v in repair.items()} for branch in branches if all(branch)]
        # "5" for an integer or a list of them is the integer.
        return min(mended, key=lambda repairs: isinstance(repairs.get(path), list), default={})
    return {path: readings[0]} if len(readings) == 1 else {}


def _read_as(value: Any, types: Sequence[str]) -> list[Any]:
    if isinstance(value, str):
        with suppress(msgspec.DecodeError, RecursionError):
            parsed = msgspec.json.decode(value.lower() if value.lower() in ("true", "false") else value)
            parsed = _copy(parsed) if isinstance(parsed, float) else parsed
            kind = JSON_TYPES.get(type(parsed))
            if kind in types or (kind == "integer" and "number" in types):
                return [parsed]
    elif isinstance(value, int) and "string" in types:
        return [_spell(value)]
    # Text with a comma may be one item or several.
    is_one_item = value is not None and not (isinstance(value, str) and ("," in value or value.startswith("[")))
    return [[value]] if "array" in types and is_one_item else []


def _spell(value: Any) -> str:
    return str(value).strip().lower()


def _list_branches(error: ValidationError) -> list[list[ValidationError]]:
    """Why each alternative failed. Empty if the fault is that several of a `oneOf` hold."""
    branches = getattr(error.kind, "context", [])
    return branches if all(branches) else []


def _is_missing(error: ValidationError) -> bool:
    return error.kind.name == "required"


def _explain(error: ValidationError) -> str:
    place = _name_place(error.instance_path)
    if _is_missing(error):
        return f"{_name_place([*error.instance_path, error.kind.as_dict()['property']])} is required."
    if error.kind.name == "enum":
        return f"{place} must be one of {msgspec.json.encode(error.kind.as_dict()['options'][:30]).decode()}."
    if branches := _list_branches(error):
        reasons = dict.fromkeys(_explain(causes[0]).rstrip(".") for causes in branches[:4])
        return f"{', or '.join(reasons)}."[:600]
    return f"{place}: {error.message[:300]}."


def _name_place(path: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".") or "The input"


def _refuse(message: str, missing: Sequence[str] = ()) -> Refused:
    return Refused("bad_arguments", message, missing=list(missing))
