from importlib import import_module
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from apps.core.errors import Refused
from apps.tools.calling.building.request import HTTP_TOKEN
from apps.tools.calling.results import Result
from apps.tools.definitions.entries import Block, read_block, refuse
from apps.tools.kinds.api_call import ApiCallBlock, Scalar, compile_api_call
from apps.tools.kinds.base import CallContext, ReadFile, ToolKind
from apps.tools.kinds.mcp.commands import read_listing
from apps.tools.specs import Command, Compiled, ToolSpec


class McpBlock(Block):
    url: str
    headers: dict[str, Scalar] = {}


class McpKind(ToolKind):
    """A command's `path` is the name that the server knows it by."""

    name = "mcp"
    label = "MCP server"
    summary = "The tools of a remote MCP server."
    icon = "server-stack"
    form = "apps.tools.kinds.mcp.form.ServerForm"
    tab = "Server"
    discovers_commands = True

    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        block = read_block(entry.get(self.name), McpBlock, self.name)
        # Read as an API function's, so that keys in the URL and the headers become secrets.
        request = ApiCallBlock(block.url, headers=block.headers)
        try:
            compiled = compile_api_call(entry["name"], entry.get("description", ""), request, {"properties": {}})
        except Refused as refusal:
            raise refuse("mcp.url", refusal.message.partition(": ")[2]) from None
        [endpoint] = compiled.tool.commands
        # A base URL holds no placeholder, so a path with a key in it is kept apart.
        has_key = "{" in endpoint.path
        options = {"headers": endpoint.headers, "path": endpoint.path if has_key else ""}
        tool = replace(
            compiled.tool,
            kind=self.name,
            base_url=compiled.tool.base_url + ("" if has_key else endpoint.path),
            commands=(),
            options={name: value for name, value in options.items() if value},
        )
        return replace(compiled, tool=tool)

    def discover(self, compiled: Compiled, context: CallContext) -> Compiled:
        source = _load_client().list_tools(compiled.tool, context)
        commands, problems = read_listing(source)
        tool = replace(compiled.tool, commands=commands)
        return replace(compiled, tool=tool, problems=(*compiled.problems, *problems), source=source)

    def check(self, tool: ToolSpec) -> None:
        names = [*read_block(tool.options.get("headers", {}), dict[str, str], "options.headers")]
        read_block(tool.options.get("path", ""), str, "options.path")
        for command in tool.commands:
            names += read_block(command.options.get("headers", {}), dict[str, list[str]], "options.headers")
            if command.method or not command.path:
                raise refuse(self.name, f"{command.name} needs the server's name for it as `path`, and no `method`.")
            if command.approval == "by_method":
                message = f"{command.name} may change something. Require approval, or say that it only reads."
                raise Refused("invalid", message, field="approval")
        if not all(map(HTTP_TOKEN.fullmatch, names)):
            raise refuse("mcp.headers", "A header's name cannot hold spaces or colons.")

    def call(self, tool: ToolSpec, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
        return _load_client().call_tool(tool, command, arguments, context)


def _load_client() -> ModuleType:
    # The protocol's types take a third of a second to load, which most processes never need to spend.
    return import_module("apps.tools.kinds.mcp.client")
