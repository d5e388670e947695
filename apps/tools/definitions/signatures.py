"""Reads a function's `parameters`, as people write them, into JSON Schema 2020-12."""

from typing import Any

from apps.tools.definitions.entries import YAML_FLAGS, refuse

TYPE_NAMES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "float": "number",
    "double": "number",
    "int": "integer",
    "long": "integer",
    "str": "string",
    "bool": "boolean",
    "none": "null",
}
ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else")
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMA_MAPS = ("properties", "$defs", "definitions")


def read_parameters(parameters: Any, where: str = "parameters") -> dict[str, Any]:
    if not isinstance(parameters, dict | None) and parameters != []:
        raise refuse(where, "Write a JSON Schema here, with `type: object` and `properties`.")
    parameters = parameters or {}
    is_bare = not parameters.keys() & {*SCHEMA_MAPS, *SCHEMA_LISTS, "additionalProperties"}
    if is_bare and all(isinstance(member, dict) for member in parameters.values()):
        parameters = {"properties": parameters}
    schema = {"type": "object", "properties": {}, **_modernise(parameters)}
    schema.pop("$schema", None)
    if isinstance(reference := schema.get("$ref"), str) and reference.count("/") == 2:
        _, group, name = reference.split("/")
        if isinstance(schema.get(group), dict) and isinstance(target := schema[group].get(name), dict):
            schema = {key: value for key, value in (schema | target).items() if key != "$ref"}
    if schema["type"] != "object" or not isinstance(schema["properties"], dict):
        raise refuse(where, "The schema must have `type: object`, and its `properties` must map names to schemas.")
    for key, value in schema.items():
        if isinstance(value, dict) and "type" in value and key not in (*ONE_SCHEMA, *SCHEMA_MAPS, "default", "example"):
            raise refuse(f"{where}.{key}", "This looks like a parameter. Indent it under `properties`.")
    return schema


def _modernise(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = {key: value for key, value in schema.items() if value is not None or key in ("default", "const")}
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    if isinstance(schema.get("properties"), dict):
        _gather_required(schema)
    for key, value in schema.items():
        if key in ONE_SCHEMA:
            schema[key] = _modernise(value)
        elif key in SCHEMA_LISTS and isinstance(value, list):
            schema[key] = [_modernise(item) for item in value]
        elif key in SCHEMA_MAPS and isinstance(value, dict):
            schema[key] = {name: _modernise(member) for name, member in value.items()}
    if "type" in schema:
        written = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        written = [*written, "null"] if schema.pop("nullable", False) is True else written
        types = list(dict.fromkeys(TYPE_NAMES.get(name, name) for name in (str(name).lower() for name in written)))
        schema["type"] = types[0] if len(types) == 1 else types
        if "any" in types:
            del schema["type"]
    if schema.get("type") == "string" and isinstance(schema.get("enum"), list):
        # Unquoted in YAML, 1 is a number, which no string could ever match.
        schema["enum"] = [str(option) if type(option) is int else option for option in schema["enum"]]
    return schema


def _gather_required(schema: dict[str, Any]) -> None:
    """Moves each property's own `required: true` to the object's list, and spells out `name: string`."""
    required = schema.get("required", [])
    required = [required] if isinstance(required, str) else required
    properties = {}
    for name, member in schema["properties"].items():
        member = {"type": member} if isinstance(member, str | None) else member
        if isinstance(member, dict) and (flag := YAML_FLAGS.get(str(member.get("required")).lower())) is not None:
            member = {key: value for key, value in member.items() if key != "required"}
            if flag and isinstance(required, list) and name not in required:
                required = [*required, name]
        properties[name] = member
    schema["properties"] = properties
    if required:
        schema["required"] = required
