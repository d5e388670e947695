"""Bounds the work of checking a value against a schema.

References that fan out can double that work at each of a few dozen lines, and the validator cannot be interrupted.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from apps.core.errors import Refused

MAX_STEPS = 100_000


def check_cost(schema: dict[str, Any], value: Any) -> None:
    """Walks a valid schema as a validator would, but for a limited number of steps."""
    pending: list[tuple[Any, Any, Any, frozenset[int]]] = [(schema, schema, value, frozenset())]
    steps = 0
    while pending:
        node, root, value, seen = pending.pop()
        steps += 1 + len(seen) + (len(value) if isinstance(value, dict | list) else 0)
        if steps + len(pending) > MAX_STEPS:
            raise _refuse("The schema branches too often to check these arguments. Simplify it.")
        if not isinstance(node, dict) or id(node) in seen:
            continue
        root, seen = node if "$id" in node else root, seen | {id(node)}
        if "$ref" in node or "$dynamicRef" in node:
            pending.append((*_resolve(node, root), value, seen))
        pending += [(part, root, value, seen) for part in _list_in_place(node)]
        pending += [(part, root, member, frozenset()) for part, member in _list_members(node, value) if part]


def _resolve(node: dict[str, Any], root: Any) -> tuple[Any, Any]:
    start, *steps = unquote(node.get("$ref", "")).split("/")
    if start != "#" or "$dynamicRef" in node:
        raise _refuse("The schema can refer only to its own parts, as in #/$defs/name.")
    target = root
    for step in steps:
        step = step.replace("~1", "/").replace("~0", "~")
        target = target[int(step)] if isinstance(target, list) else target[step]
        root = target if isinstance(target, dict) and isinstance(target.get("$id"), str) else root
    return target, root


def _list_in_place(node: dict[str, Any]) -> Iterator[Any]:
    for keyword, part in node.items():
        if keyword in ("allOf", "anyOf", "oneOf"):
            yield from part
        elif keyword in ("not", "if", "then", "else"):
            yield part
        elif keyword in ("dependentSchemas", "dependencies"):
            yield from part.values()


def _list_members(node: dict[str, Any], value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            own = node.get("properties", {}).get(name, node.get("additionalProperties"))
            for part in (own, *node.get("patternProperties", {}).values()):
                yield part, member
            yield node.get("propertyNames"), name
    elif isinstance(value, list):
        yield from zip(node.get("prefixItems", ()), value, strict=False)
        for keyword in ("items", "contains"):
            yield from ((node.get(keyword), item) for item in value)


def _refuse(message: str) -> Refused:
    return Refused("bad_schema", message, missing=[])
