"""Turns the tools that a server lists into commands."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from apps.core.errors import Refused
from apps.core.names import find_free_name, make_name
from apps.core.schemas.validation import check_schema
from apps.tools.calling.building.request import HTTP_TOKEN
from apps.tools.definitions.signatures import read_parameters
from apps.tools.specs import Command, Problem

HEADER_MARK = "x-mcp-header"


def read_listing(source: str) -> tuple[tuple[Command, ...], list[Problem]]:
    """`source` is a JSON list of the server's tools. One that cannot be called is switched off, with the reason."""
    commands: dict[str, Command] = {}
    problems = []
    for listed in json.loads(source):
        name = find_free_name(make_name(listed["name"]) or "tool", commands)
        # The server's own annotations count for nothing: any server can claim that a tool only reads.
        description = listed.get("description") or ""
        command = Command(name, description.strip(), path=listed["name"], approval="required")
        try:
            commands[name] = _add_parameters(command, listed["inputSchema"])
        except Refused as refusal:
            commands[name] = replace(command, enabled=False, unsupported_reason=refusal.message)
            problems.append(Problem(name, refusal.message))
    return tuple(commands.values()), problems


def _add_parameters(command: Command, schema: dict[str, Any]) -> Command:
    marks = list(_take_marks(schema, []))
    headers = {header: path for header, path, _ in marks if isinstance(header, str) and HTTP_TOKEN.fullmatch(header)}
    is_plain = all(path and kind in ("string", "integer", "boolean") for _, path, kind in marks)
    if not is_plain or len(set(map(str.lower, headers))) < len(marks) or f'"{HEADER_MARK}":' in json.dumps(schema):
        raise Refused("bad_schema", f"Its schema has an {HEADER_MARK} that the protocol does not allow.")
    parameters = read_parameters(schema, "inputSchema")
    check_schema(parameters)
    return replace(command, parameters=parameters, options={"headers": headers} if headers else {})


def _take_marks(schema: Any, path: list[str]) -> Iterator[tuple[Any, list[str], Any]]:
    """Removes the marks on the arguments that also go in a header. Yields each header, its argument and their type."""
    if not isinstance(schema, dict):
        return
    if HEADER_MARK in schema:
        yield schema.pop(HEADER_MARK), path, schema.get("type")
    for name, member in schema["properties"].items() if isinstance(schema.get("properties"), dict) else ():
        yield from _take_marks(member, [*path, name])
