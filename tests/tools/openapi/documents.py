"""Small documents around the one thing that a test is about."""

import json

from apps.core.schemas.validation import check_arguments
from apps.tools.calling.building import build_request
from apps.tools.definitions.validation import check_tool
from apps.tools.kinds.openapi import compile_document

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def members(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def write(paths, *, schemas=None, **top):
    start = {"swagger": "2.0"} if "swagger" in top else {"openapi": "3.1.0", "components": {"schemas": schemas or {}}}
    return json.dumps({**start, "info": {"title": "Shop", "version": "1"}, "paths": paths, **top})


def compile_paths(paths, **top):
    compiled = compile_document(write(paths, **top), base_url="https://shop.example")
    check_tool(compiled.tool)
    return compiled


def compile_operation(operation, path="/x", **top):
    return compile_paths({path: {"post": operation}}, **top)


def compile_body(schema, media_type="application/json", *, required=True, encoding=None, **top):
    content = {media_type: {"schema": schema, "encoding": encoding}}
    return compile_operation({"requestBody": {"required": required, "content": content}}, **top)


def only(compiled):
    [command] = compiled.tool.commands
    return command


def arguments_of(compiled):
    return only(compiled).parameters["properties"]


def request_for(compiled, arguments):
    command = only(compiled)
    return build_request(compiled.tool, command, check_arguments(command.parameters, arguments))


def target_for(compiled, arguments):
    return request_for(compiled, arguments).url.removeprefix("https://shop.example")


def problems_of(compiled):
    return "\n".join(f"{problem.where}: {problem.message}" for problem in compiled.problems)
