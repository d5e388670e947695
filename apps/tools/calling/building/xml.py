"""Writes an object as XML, following the `xml` hints of its schema."""

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from apps.core.errors import Refused
from apps.tools.calling.building.styles import list_items, write_text
from apps.tools.specs import Command

XML_NAME = re.compile(r"[^\W\d][\w.:-]*")


def write_xml(command: Command, content: dict[str, Any]) -> str:
    """The root element is named by the command's `xml_root` option."""
    properties = command.parameters.get("properties", {})
    members = {p.name: properties.get(name) for name, p in command.placements.items() if p.location == "body"}
    definitions = command.parameters.get("$defs", {})

    def resolve(schema: Any) -> dict[str, Any]:
        if not isinstance(schema, dict):
            return {}
        target = definitions.get(schema.get("$ref", "").removeprefix("#/$defs/"))
        return {**target, **schema} if isinstance(target, dict) else schema

    def fill(element: Element, value: Any, schema: dict[str, Any]) -> None:
        if not isinstance(value, dict):
            element.text = write_text(value)
            return
        for key, member in value.items():
            own = resolve(schema.get("properties", {}).get(key))
            name = _name(own, key)
            if _hints(own).get("attribute") and member is not None:
                element.set(name, write_text(member))
                continue
            parent = SubElement(element, name) if _hints(own).get("wrapped") else element
            item_schema = resolve(own.get("items")) if isinstance(member, list) else own
            for item in list_items(member):
                fill(SubElement(parent, _name(item_schema, name)), item, item_schema)

    schema = resolve(members[""]) if "" in members else {"properties": members}
    root = Element(_name(schema, command.options.get("xml_root", "root")))
    fill(root, content, schema)
    return tostring(root, encoding="unicode")


def _hints(schema: dict[str, Any]) -> dict[str, Any]:
    return schema["xml"] if isinstance(schema.get("xml"), dict) else {}


def _name(schema: dict[str, Any], default: str) -> str:
    name = str(_hints(schema).get("name", default))
    if not XML_NAME.fullmatch(name):
        raise Refused("bad_arguments", f"{name[:60]!r} cannot be the name of an XML element.")
    return name
