"""Merges a schema with all that it refers to or inherits, one level deep."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from apps.tools.kinds.openapi.document import Document, Node, as_list, as_mapping, as_text, as_texts, escape, is_true
from apps.tools.kinds.openapi.keywords import TYPES, read_types

FLOORS = frozenset({"minimum", "minLength", "minItems", "minProperties"})
CEILINGS = frozenset({"maximum", "maxLength", "maxItems", "maxProperties"})
NESTING = frozenset({"properties", "items", "prefixItems", "additionalProperties", "patternProperties"})
RULES = FLOORS | CEILINGS | NESTING | {"type", "enum", "const", "required", "oneOf", "anyOf", "uniqueItems", "pattern"}
# A type's name written where its schema belongs.
BARE_TYPES = {name: {"type": name} for name in TYPES}


@dataclass(slots=True)
class Shape:
    """The schemas inside a shape are still as the document wrote them."""

    keywords: Node = field(default_factory=dict)
    # Without "null", which `is_nullable` stands for.
    types: list[str] = field(default_factory=list)
    is_nullable: bool = False
    properties: Node = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    # Each a list of alternatives, by the identity of the schema that offers them.
    choices: dict[int, list[Any]] = field(default_factory=dict)
    # The first reference followed, and the parts that set rules. Shapes with the same parts and choices are equal.
    reference: str = ""
    parts: list[int] = field(default_factory=list)

    @property
    def is_nested(self) -> bool:
        return bool(self.properties or self.choices) or not NESTING.isdisjoint(self.keywords)


class Shapes:
    def __init__(self, document: Document) -> None:
        self.document = document
        # Holds each source too, so that its id is never given to another object.
        self._shapes: dict[int, tuple[Any, Shape]] = {}
        self._tagged: dict[int, list[Any]] = {}

    def of(self, source: Any) -> Shape:
        if id(source) not in self._shapes:
            self._shapes[id(source)] = source, self._gather(source)
        return self._shapes[id(source)][1]

    def alternatives(self, shape: Shape) -> list[list[Any]]:
        """A shape's choices, less any that leads back to itself and so could never be checked."""
        return [branches for key, branches in shape.choices.items() if not self._leads_to(key, branches)]

    def _leads_to(self, key: int, branches: list[Any]) -> bool:
        pending, seen = list(branches), set()
        while pending:
            self.document.spend(1)
            for other, further in self.of(pending.pop()).choices.items():
                if other not in seen:
                    seen.add(other)
                    pending += further
        return key in seen

    def _gather(self, source: Any) -> Shape:
        shape = Shape()
        pending, seen = [source], set()
        offers: list[tuple[Node, list[Any]]] = []
        while pending:
            part = pending.pop()
            if isinstance(part, str):
                part = BARE_TYPES.get(part.lower())
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            self.document.spend(1 + len(part) // 8)
            self._merge(shape, part)
            if isinstance(reference := part.get("$ref"), str):
                shape.reference = shape.reference or reference
                pending.append(self.document.look_up(reference))
            # Later parts are taken first, as they refine the earlier ones.
            pending += as_list(part.get("allOf"))
            if "schema" in part and "type" not in part:
                pending.append(part["schema"])
            for offered in (part.get("oneOf"), part.get("anyOf")):
                if isinstance(offered, list):
                    self.document.spend(len(offered))
                    branches = [branch for branch in offered if not _is_null(branch)]
                    shape.is_nullable |= len(branches) < len(offered)
                    if len(branches) == 1:
                        pending += branches
                    elif branches:
                        offers.append((part, offered))
            if "discriminator" in part and "oneOf" not in part and "anyOf" not in part and id(part) in self._heirs:
                offers.append((part, self._heirs[id(part)]))
        if "enum" in shape.keywords:
            shape.is_nullable |= None in as_list(shape.keywords["enum"])
        for part, offered in offers:
            # A schema that inherits from a choice and is one of its alternatives has made that choice.
            if not any(id(self._target(branch)) in seen for branch in offered):
                shape.choices[id(offered)] = self._tag(part, offered)
        return shape

    def _merge(self, shape: Shape, part: Node) -> None:
        if not RULES.isdisjoint(part):
            shape.parts.append(id(part))
        keywords = shape.keywords
        for key, value in part.items():
            if key == "type":
                self._merge_types(shape, read_types(value))
            elif key == "properties":
                self._merge_properties(shape, as_mapping(value))
            elif key == "required" and isinstance(value, list):
                self.document.spend(len(value) + len(shape.required))
                shape.required = as_texts(value) + shape.required
            elif key in ("nullable", "x-nullable"):
                shape.is_nullable |= is_true(value)
            elif key == "const":
                keywords["enum"] = [value]
            elif keywords.get(key) is None:
                keywords[key] = value
            elif key == "items":
                keywords[key] = {"allOf": [value, keywords[key]]}
            elif key == "enum":
                self.document.spend(len(as_list(value)) + len(as_list(keywords[key])))
                allowed = set(map(repr, as_list(value)))
                keywords[key] = [item for item in as_list(keywords[key]) if repr(item) in allowed] or keywords[key]
            elif key in FLOORS | CEILINGS and {type(value), type(keywords[key])} <= {int, float}:
                keywords[key] = (max if key in FLOORS else min)(value, keywords[key])
        if part.get("type") == "file":
            keywords["format"] = "binary"

    def _merge_types(self, shape: Shape, types: list[str]) -> None:
        if "null" in types and len(types) > 1:
            shape.is_nullable = True
            types.remove("null")
        if shape.types == ["number"] and types == ["integer"]:
            shape.types = types
        shape.types = [kind for kind in shape.types if kind in types] or shape.types or types

    def _merge_properties(self, shape: Shape, properties: Node) -> None:
        self.document.spend(len(properties) + len(shape.properties))
        merged = dict(properties)
        for name, refined in shape.properties.items():
            merged[name] = {"allOf": [merged[name], refined]} if name in merged else refined
        shape.properties = merged
        shape.required += [name for name, member in properties.items() if is_true(as_mapping(member).get("required"))]

    def _target(self, branch: Any) -> Any:
        reference = as_mapping(branch).get("$ref")
        return self.document.look_up(reference) if isinstance(reference, str) else branch

    def _tag(self, part: Node, offered: list[Any]) -> list[Any]:
        """Tells each alternative the value of the discriminator that selects it."""
        if id(offered) not in self._tagged:
            discriminator = part.get("discriminator")
            name = as_text(discriminator) or as_text(as_mapping(discriminator).get("propertyName"))
            values = defaultdict(list)
            for value, reference in as_mapping(as_mapping(discriminator).get("mapping")).items():
                values[as_text(reference).rpartition("/")[2]].append(value)
            self._tagged[id(offered)] = [
                _with_tag(branch, name, values) if name else branch for branch in offered if not _is_null(branch)
            ]
        return self._tagged[id(offered)]

    @cached_property
    def _heirs(self) -> dict[int, list[Any]]:
        """The named schemas that extend each schema, which stand in for it where it has a discriminator."""
        heirs: dict[int, list[Any]] = {}
        folder = "#/definitions" if self.document.is_swagger else "#/components/schemas"
        for name, schema in self.document.schemas.items():
            for parent in as_list(as_mapping(schema).get("allOf")):
                # The empty alternative is the parent itself.
                heirs.setdefault(id(self._target(parent)), [{}]).insert(-1, {"$ref": f"{folder}/{escape(name)}"})
        return heirs


def _with_tag(branch: Any, name: str, values: dict[str, list[str]]) -> Any:
    if not (schema_name := as_text(as_mapping(branch).get("$ref")).rpartition("/")[2]):
        return branch
    # Many documents have no mapping and do not mean their schemas' names, so those are only suggested.
    tag = {"enum": values[schema_name]} if schema_name in values else {"examples": [schema_name]}
    return {"allOf": [{"properties": {name: tag}, "required": [name]}, branch]}


def _is_null(branch: Any) -> bool:
    branch = as_mapping(branch)
    return branch.get("type", "") in ("null", ["null"], None) or branch.get("enum") == [None]
