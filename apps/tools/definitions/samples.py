"""Guesses a schema from a sample value."""

import re
from typing import Any

import msgspec

from apps.core.schemas.validation import JSON_TYPES
from apps.tools.auth.literal_keys import holds_key


def describe_sample(value: Any) -> dict[str, Any]:
    """A schema that has the sample in `examples`, less any key that is nested in it."""
    sample = _without_keys(value)
    return _describe(value) | ({} if sample in (None, "") else {"examples": [sample]})


def read_text_sample(text: str) -> Any:
    """A number or a boolean where it would be written back the same, so that 007 and 1.10 stay text."""
    if re.fullmatch(r"true|false|0|-?[1-9][0-9]{0,8}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,8}[1-9]", text):
        return msgspec.json.decode(text)
    return text


def _describe(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"type": "object", "properties": {name: _describe(member) for name, member in value.items()}}
    if isinstance(value, list):
        is_uniform = len({type(item) for item in value}) == 1
        return {"type": "array", "items": _describe(value[0]) if is_uniform else {}}
    return {} if value is None else {"type": JSON_TYPES.get(type(value), "string")}


def _without_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_keys(member) for name, member in value.items() if not holds_key(name, member)}
    return [_without_keys(item) for item in value] if isinstance(value, list) else value
