"""Whether a call is a write that a script asks for."""

import re
from typing import Any

from benchmarks.conversations.apis.serving import Api
from benchmarks.conversations.judging.values import squeeze
from benchmarks.conversations.scripts import Calls
from benchmarks.conversations.transcripts import Call

EMPTY: tuple[Any, ...] = (None, "", [], {}, False)


def matches(write: Calls, call: Call) -> bool:
    """Whether the call has the write's command and values, whatever else it has."""
    if call.command not in write:
        return False
    for key, wanted in write[call.command].items():
        given = [call.arguments[name] for name in _list_names(key) if call.arguments.get(name) not in EMPTY]
        if not (given or key.endswith("?")) or not all(is_like(wanted, value) for value in given):
            return False
    return True


def is_right(write: Calls, call: Call, api: Api) -> bool:
    """It matches, and each further argument is empty, a default, free text or what the record already has."""
    if not matches(write, call):
        return False
    named = {name for key in write[call.command] for name in _list_names(key)}
    properties = api.operations[call.command].schema["properties"]
    further = {
        name: value
        for name, value in call.arguments.items()
        if name not in named
        and f"{call.command}.{name}" not in api.free_text
        and not is_like(properties.get(name, {}).get("default"), value)
    }
    if not further:
        return True
    # In a PATCH, an empty value wipes what the record has.
    record = api.read_record(call)
    return all(
        value is None or is_like(record.get(name), value) or (value in EMPTY and record.get(name) in EMPTY)
        for name, value in further.items()
    )


def is_like(wanted: Any, given: Any) -> bool:
    match wanted:
        case {"any": options}:
            return any(is_like(option, given) for option in options)
        case {"day": day}:
            return str(given).startswith(day)
        case list():
            return (
                isinstance(given, list)
                and len(given) == len(wanted)
                and all(any(is_like(member, other) for other in given) for member in wanted)
            )
        case None | bool():
            return given is wanted
        case int() | float():
            return str(given).removesuffix(".0") == str(wanted).removesuffix(".0")
        case str() if re.fullmatch(r"[a-z\d.]+[@-][a-z\d.@-]+", wanted):
            # In an address or a branch's name, every character counts.
            return str(given).lower() == wanted
    return squeeze(str(given)) == squeeze(str(wanted))


def to_call(write: Calls) -> Call:
    """One call that the write accepts."""
    [(command, arguments)] = write.items()
    needed = {key: value for key, value in arguments.items() if not key.endswith("?")}
    return Call(command, {_list_names(key)[0]: _give_example(value) for key, value in needed.items()})


def _list_names(key: str) -> list[str]:
    """`a|b` is a value that may go in either argument. After `?`, it may be left out."""
    return key.rstrip("?").split("|")


def _give_example(wanted: Any) -> Any:
    match wanted:
        case {"any": options}:
            return _give_example(options[0])
        case {"day": day}:
            return f"{day}T12:00:00Z"
    return wanted
