"""A parsed document: its references, and what was found wrong in it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import msgspec

from apps.core.errors import Refused
from apps.tools.specs import Problem

Node = dict[str, Any]

MAX_PROBLEMS = 200
# Schemas can be combined in far more ways than a document has bytes. Amazon EC2's takes about 160,000 steps.
MAX_STEPS = 4_000_000
BYTES_PER_STEP = 64


class Unsupported(Exception):
    """Why Callboard cannot call an operation."""


class Document:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.is_swagger = "openapi" not in root
        self.components = as_mapping(root.get("components"))
        self.schemas = as_mapping(root.get("definitions")) | as_mapping(self.components.get("schemas"))
        # The part being read, which is where a problem is said to be.
        self.where = "document"
        self.problems: dict[Problem, None] = {}
        self._targets: dict[str, Any] = {}
        self._steps = 0

    def report(self, message: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems[Problem(self.where[:300], message[:600])] = None
        else:
            self.problems[Problem("document", f"Only the first {MAX_PROBLEMS} problems are listed.")] = None

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Refused(
                "document_too_complex",
                f"Working out the document's schemas takes over the limit of {MAX_STEPS:,} steps. "
                "Import it in smaller parts.",
            )

    def spend_on(self, written: Node) -> Node:
        """Counts each use of a shared value, since each is written out when the commands are stored."""
        self.spend(len(msgspec.json.encode(written)) // BYTES_PER_STEP)
        return written

    def follow(self, node: Any) -> Node:
        """The object that a chain of references ends in, under the members written beside each `$ref`."""
        node = as_mapping(node)
        seen = set()
        while isinstance(reference := node.get("$ref"), str) and reference not in seen:
            seen.add(reference)
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = as_mapping(self.look_up(reference)) | beside
            self.spend(len(node))
        return node

    def look_up(self, reference: str) -> Any:
        if reference not in self._targets:
            target = self._point(reference) if reference.startswith("#/") else None
            if target is None:
                target = self._named.get(reference) or self._named.get(name_in(reference))
            self._targets[reference] = target
        if self._targets[reference] is None:
            self.report(f"The reference {reference} leads nowhere, so what it describes is left open.")
        return self._targets[reference]

    def _point(self, reference: str) -> Any:
        node: Any = self.root
        for step in reference[2:].split("/"):
            if isinstance(node, list) and step.isdecimal() and len(step) < 9 and int(step) < len(node):
                node = node[int(step)]
            else:
                members = as_mapping(node)
                node = members.get(_unescape(step), members.get(_unescape(unquote(step))))
        return node

    @cached_property
    def _named(self) -> Node:
        """Schemas by `$id`, `$anchor` and bare name. Generators often get the name right and its folder wrong."""
        named: Node = {}
        for node in walk(self.root):
            named.update(as_mapping(node.get("$defs")))
            if identifier := as_text(node.get("$id")):
                named[identifier] = node
            if anchor := as_text(node.get("$anchor")):
                named[f"#{anchor}"] = node
        return named | self.schemas


def walk(root: Any) -> Iterator[Node]:
    """Every mapping, once, however many aliases share it."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, dict):
                yield node
            pending.extend(node.values() if isinstance(node, dict) else node)


def name_in(reference: str) -> str:
    return _unescape(unquote(reference.rpartition("/")[2]))


def escape(step: str) -> str:
    return step.replace("~", "~0").replace("/", "~1")


def _unescape(step: str) -> str:
    return step.replace("~1", "/").replace("~0", "~")


# A member of the wrong type is read as if it were absent.


def as_mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value.strip() if type(value) is str else str(value) if type(value) in (int, float) else ""


def as_texts(value: Any) -> list[str]:
    return [text for item in (value if isinstance(value, list) else [value]) if (text := as_text(item))]


def is_true(value: Any) -> bool:
    # YAML 1.1 tools write "yes", and templates write "true" in quotes.
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes"))
