"""Writes a document's schemas as JSON Schema 2020-12, for what a client sends."""

import re
import zlib
from typing import Any

import msgspec

from apps.tools.kinds.openapi.document import Node, as_list, as_mapping, as_text, is_true, name_in
from apps.tools.kinds.openapi.keywords import TYPE_OF, read_enum, read_limits, read_notes, read_pattern
from apps.tools.kinds.openapi.shapes import Shape, Shapes

DEFINITION = re.compile(rb'"\$ref":"#/\$defs/([\w.-]+)"')
NULL = {"type": "null"}
# What a definition takes, beside its name, when only its type is kept.
STUB_BYTES = 21


class Schemas:
    """Each schema is written once, and the commands that need it share the result."""

    def __init__(self, shapes: Shapes, *, is_for_xml: bool) -> None:
        self.document = shapes.document
        self.shapes = shapes
        self.is_for_xml = is_for_xml
        self._converted: dict[tuple[int, bool], Node] = {}
        self._names: dict[tuple[int, ...], str] = {}
        self._named: dict[str, Shape] = {}
        self._definitions: dict[str, tuple[Node, int, list[str]]] = {}

    def write_argument(self, source: Any, *, allows_null: bool = False) -> Node:
        """An argument's own type is written in place. The named schemas inside it are references."""
        shape = self.shapes.of(source)
        key = id(shape), allows_null
        if key not in self._converted:
            self._converted[key] = self._write(shape, is_nullable=allows_null and shape.is_nullable)
        return self.document.spend_on(self._converted[key])

    def writable_properties(self, shape: Shape) -> tuple[Node, list[str]]:
        """The properties that a client may send, and which of them it must."""
        self.document.spend(len(shape.properties))
        properties = {
            name: member
            for name, member in shape.properties.items()
            if member is not False and not is_true(self.shapes.of(member).keywords.get("readOnly"))
        }
        is_open = shape.keywords.get("additionalProperties") is not False
        required = [name for name in shape.required if name in properties or (is_open and name not in shape.properties)]
        return properties, list(dict.fromkeys(required))

    def add_definitions(self, parameters: Node, room: float) -> Node:
        """Adds the named schemas that the parameters lead to, nearest first, until they fill `room` bytes."""
        names = self._names_in(msgspec.json.encode(parameters))
        definitions: Node = {}
        found = set(names)
        for name in names:
            if room > 0:
                definitions[name], size, further = self._define(name)
                further = [other for other in further if other not in found]
                found.update(further)
                names += further
                room -= size + sum(len(other) + STUB_BYTES for other in further)
            else:
                definitions[name] = _write_types(self._named[name].types)
                self.document.report("Its schemas are too large to keep whole, so the deepest are left open.")
        return parameters | {"$defs": definitions} if definitions else parameters

    def _define(self, name: str) -> tuple[Node, int, list[str]]:
        if name not in self._definitions:
            schema = self._write(self._named[name], is_nullable=False, has_notes=False)
            encoded = msgspec.json.encode(schema)
            self._definitions[name] = schema, len(encoded), self._names_in(encoded)
        return self._definitions[name]

    def _names_in(self, encoded: bytes) -> list[str]:
        return [name for found in dict.fromkeys(DEFINITION.findall(encoded)) if (name := found.decode()) in self._named]

    def _write_member(self, source: Any) -> Node:
        shape = self.shapes.of(source)
        if not (shape.reference and (shape.is_nested or len(as_list(shape.keywords.get("enum"))) > 20)):
            return self.write_argument(source, allows_null=True)
        reference = {"$ref": f"#/$defs/{self._name(shape, source)}"}
        notes = self._write_notes(shape.keywords, shape.types, as_list(shape.keywords.get("enum")))
        return self.document.spend_on(({"anyOf": [reference, NULL]} if shape.is_nullable else reference) | notes)

    def _name(self, shape: Shape, source: Any) -> str:
        key = (*shape.parts, *shape.choices)
        if key not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", name_in(shape.reference))[-64:] or "schema"
            is_extended = self.shapes.of(self.document.look_up(shape.reference)).parts != shape.parts
            if is_extended or name in self._named:
                name += f"_{zlib.crc32(msgspec.json.encode(source, order='sorted')):08x}"
            while name in self._named:
                name += "_"
            self._names[key], self._named[name] = name, shape
        return self._names[key]

    def _write(self, shape: Shape, *, is_nullable: bool, has_notes: bool = True) -> Node:
        source, types = shape.keywords, shape.types
        if not types and not shape.choices:
            types = ["object"] if shape.properties else ["array"] if "items" in source else []
        values = as_list(source.get("enum"))
        self.document.spend(len(values))
        if types == ["array"] and values and not any(isinstance(value, list) for value in values):
            # The list is meant for the items.
            source, values = source | {"items": {"allOf": [{"enum": values}, source.get("items")]}}, []
        enum = read_enum(values, types) if values else []
        if enum and not {TYPE_OF[type(value)] for value in enum} <= {*types, *(["integer"] * ("number" in types))}:
            types = list(dict.fromkeys(TYPE_OF[type(value)] for value in enum))
        schema = _write_types([*types, "null"] if is_nullable and types and "null" not in types else types)
        if enum:
            schema["enum"] = [*enum, None] if is_nullable else enum
        else:
            if text_format := as_text(source.get("format")):
                schema["format"] = text_format
            schema |= read_limits(source, types)
            if "pattern" in source and "pattern" not in schema and "string" in types:
                self.document.report(f"The pattern {as_text(source['pattern'])[:80]} is left for the API to check.")
            if shape.is_nested or shape.required or source is not shape.keywords:
                if "array" in types or not types:
                    schema |= self._write_items(source)
                if "object" in types or not types:
                    schema |= self._write_properties(shape)
                schema |= self._write_choices(shape, is_nullable)
            if "array" in types:
                # Hosted models refuse an array that says nothing of its items.
                schema.setdefault("items", {})
        return schema | self._write_notes(source, types, enum) if has_notes else schema

    def _write_notes(self, source: Node, types: list[str], enum: list[Any]) -> Node:
        notes = read_notes(source, types, enum)
        return notes | {"xml": source["xml"]} if self.is_for_xml and "xml" in source else notes

    def _write_items(self, source: Node) -> Node:
        items, leading = source.get("items"), as_list(source.get("prefixItems"))
        if isinstance(items, list):
            items, leading = (items[0], []) if len(items) == 1 else (source.get("additionalItems"), items)
        schema: Node = {"prefixItems": [self._write_member(item) for item in leading]} if leading else {}
        if items is not None:
            schema["items"] = False if items is False else self._write_member(items)
        return schema

    def _write_properties(self, shape: Shape) -> Node:
        properties, required = self.writable_properties(shape)
        schema: Node = {}
        if properties:
            schema["properties"] = {name: self._write_member(member) for name, member in properties.items()}
        if required:
            schema["required"] = required
        patterned = as_mapping(shape.keywords.get("patternProperties"))
        kept = {
            pattern: self._write_member(member) for key, member in patterned.items() if (pattern := read_pattern(key))
        }
        if kept:
            schema["patternProperties"] = kept
        others = shape.keywords.get("additionalProperties")
        # Members that an alternative or a dropped pattern allows would count as additional.
        if isinstance(others, bool | dict) and not shape.choices and len(kept) == len(patterned):
            schema["additionalProperties"] = others if isinstance(others, bool) else self._write_member(others)
        return schema

    def _write_choices(self, shape: Shape, is_nullable: bool) -> Node:
        # oneOf becomes anyOf: real alternatives overlap, and a value that fits two of them is one the API takes.
        choices = [
            {"anyOf": [*map(self._write_member, branches), *([NULL] if is_nullable else [])]}
            for branches in self.shapes.alternatives(shape)
        ]
        return {"allOf": choices} if len(choices) > 1 else choices[0] if choices else {}


def _write_types(types: list[str]) -> Node:
    return {"type": types[0] if len(types) == 1 else types} if types else {}
