"""What every kind needs to read its entry in a tool file."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from apps.core.errors import Refused

T = TypeVar("T")

YAML_FLAGS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


class Block(msgspec.Struct, forbid_unknown_fields=True):
    """A mapping in a tool file."""


def read_block(value: Any, shape: type[T], where: str) -> T:
    """`value` as `shape`, or a refusal that names the place. A key left empty counts as left out."""
    if isinstance(value, dict | None) and isinstance(shape, type) and issubclass(shape, Block):
        types = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
        check_keys(value or {}, types, where)
        value = {key: _read_flag(v, types[key]) for key, v in (value or {}).items() if v is not None}
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        raise refuse(f"{where}{place.rstrip('`')}".lstrip("."), f"{problem}.") from None


def check_keys(mapping: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in mapping:
        if key not in known:
            close = get_close_matches(str(key).lower(), known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Use {', '.join(list(known)[:20])}."
            raise refuse(f"{where}.{key}".lstrip("."), f"This key is not known. {hint}")


def no_files(name: str) -> bytes:
    """The reader for a definition that was typed into a form, and so has no files beside it."""
    raise Refused("no_files", f"The file {name} cannot be read here. Write its content into the definition.")


def refuse(where: str, message: str) -> Refused:
    return Refused("bad_definition", f"{where}: {message}" if where else message, field=where.rpartition(".")[2])


def _read_flag(value: Any, expected: Any) -> Any:
    # YAML 1.2 reads `yes` and `off` as text, but people still write them for true and false.
    is_flag = expected in (bool, bool | None) and isinstance(value, str)
    return YAML_FLAGS.get(value.lower(), value) if is_flag else value
