"""Reads the parameters that go in an operation's URL, headers and cookies."""

import re
from typing import Any

from apps.tools.calling.building.styles import STYLES
from apps.tools.kinds.openapi.arguments import Argument
from apps.tools.kinds.openapi.document import Document, Node, Unsupported, as_list, as_mapping, as_text, is_true
from apps.tools.kinds.openapi.keywords import read_notes
from apps.tools.kinds.openapi.paths import Operation, Template
from apps.tools.kinds.openapi.schemas import Schemas
from apps.tools.specs import Location, Placement

# Parameters by location, then by name.
Declared = dict[str, dict[str, Node]]

LOCATIONS = ("path", "query", "querystring", "header", "cookie", "formdata", "body")
COLLECTION_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
NOTES = ("description", "example", "deprecated", "x-ms-summary")
NOT_EMPTY = {"string": "minLength", "array": "minItems", "object": "minProperties"}


def list_parameters(document: Document, operation: Operation) -> Declared:
    """An operation's own parameters replace those of its path."""
    declared: Declared = {location: {} for location in LOCATIONS}
    for owner in (operation.path_item, operation.members):
        for listed in as_list(owner.get("parameters")):
            document.spend(1)
            parameter = document.follow(listed)
            name, location = as_text(parameter.get("name")), as_text(parameter.get("in")).lower()
            if location in ("body", "querystring"):
                declared[location][""] = parameter
            elif name and not location:
                declared["path" if f"{{{name}}}" in operation.path else "query"][name] = parameter
            elif name and location == "header":
                # Some are pasted from a request, colon and all.
                name = name.partition(":")[0].strip() or name
                declared[location][name.lower()] = parameter | {"name": name}
            elif name and location in declared:
                declared[location][name] = parameter
            elif name and is_true(parameter.get("required")):
                raise Unsupported(f"It needs {name} in `{location}`, which is not a part of a request.")
            elif parameter:
                document.report(f"A parameter ({name or 'unnamed'}) lacks a name or a known `in`, so it is left out.")
    return declared


def fit_to_template(document: Document, declared: Declared, template: Template) -> None:
    """Makes the parameters agree with the path, which is what the server goes by."""
    unused = {_loosen(name): member for name, member in declared["path"].items() if name not in template.placeholders}
    fitted = {}
    for name, is_greedy in template.placeholders.items():
        parameter = declared["path"].get(name) or unused.pop(_loosen(name), None)
        if parameter is None:
            document.report(f"The path has {{{name}}}, which is not declared as a path parameter. It is taken as one.")
            parameter = declared["query"].pop(name, None) or {"type": "string"}
        is_raw = is_greedy or parameter.get("x-ms-skip-url-encoding") is True
        fitted[name] = parameter | {"name": name, "required": True} | ({"allowReserved": True} if is_raw else {})
    for parameter in unused.values():
        document.report(f"The path parameter {as_text(parameter['name'])} is not in the path, so it is left out.")
    declared["path"] = fitted
    implied = {name: {"name": name, "type": "string"} for name in template.query_names}
    declared["query"] = {
        name: parameter
        for name, parameter in (implied | declared["query"]).items()
        if name not in template.static_names
    }


def read_parameter(schemas: Schemas, location: Location, parameter: Node) -> Argument:
    name = as_text(parameter.get("name"))
    media_type, media = next(iter(as_mapping(parameter.get("content")).items()), (None, None))
    source = schemas.document.follow(media).get("schema") if media_type else parameter.get("schema", parameter)
    schema = schemas.write_argument(source)
    if source is not parameter:
        schema = schema | read_notes({key: parameter[key] for key in NOTES if key in parameter}, [], [])
    if location == "path" and "enum" not in schema and (key := NOT_EMPTY.get(str(schema.get("type")))):
        schema = {**schema, key: schema.get(key, 1)}
    if location == "querystring":
        placement = Placement(location, "", media_type=media_type)
    elif media_type:
        placement = Placement(location, name, media_type=media_type)
    else:
        placement = place(location, name, parameter, is_swagger_array=source is parameter and "items" in schema)
    return Argument(name or "query", schema, placement, is_true(parameter.get("required")))


def place(location: Location, name: str, rules: Node, *, is_swagger_array: bool = False) -> Placement:
    """`rules` is a parameter, or the encoding of a form's field."""
    style: Any = as_text(rules.get("style"))
    explode = None if rules.get("explode") is None else is_true(rules["explode"])
    if not style and explode is None and (is_swagger_array or "collectionFormat" in rules):
        collection_format = as_text(rules.get("collectionFormat")).lower()
        style, explode = COLLECTION_STYLES.get(collection_format), collection_format == "multi"
    return Placement(
        location,
        name,
        style=style if style in STYLES else None,
        explode=explode,
        allow_reserved=is_true(rules.get("allowReserved")),
    )


def _loosen(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
