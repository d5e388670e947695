"""Reads a file named on the command line, in any of the forms that define tools. The server never uses this."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apps.core.formats.documents import load_document, read_local_file
from apps.core.names import make_name
from apps.core.secrets.values import OpenSecret
from apps.tools.calling.commands import bind_secrets
from apps.tools.definitions.compiling import compile_entry
from apps.tools.definitions.entries import refuse
from apps.tools.importing.function_json import list_functions
from apps.tools.kinds.function import FunctionKind
from apps.tools.kinds.openapi import compile_document
from apps.tools.specs import Compiled, ToolSpec

# Spares the usual OpenAPI document from being parsed twice.
OPENAPI_START = re.compile(
    rb'(?m)\A\s*\{\s*"(?:openapi|swagger)"\s*:\s*"|^(?:openapi|swagger|(?:  |\t)"(?:openapi|swagger)"): *["\']?\d'
)
OPENAI_KEYS = frozenset({"object", "model", "functions", "input_schema", "inputSchema", "defer_loading"})


@dataclass(frozen=True)
class ToolFile:
    tools: list[Compiled]
    # A workspace file's `secrets`.
    secrets: dict[str, Any] = field(default_factory=dict)

    def open_secrets(self, compiled: Compiled) -> dict[str, OpenSecret]:
        """Each from the file itself, or else from the environment."""
        values = {name: os.environ.get(self.find_variable(name), "").strip() for name in compiled.tool.secret_names}
        return bind_secrets(compiled.tool, values | compiled.secret_values)

    def find_variable(self, secret: str) -> str:
        declared = self.secrets.get(secret)
        named = declared.get("env") if isinstance(declared, dict) else None
        return str(named or secret.upper().replace("-", "_"))


def read_tool_file(path: Path) -> ToolFile:
    def read_beside(name: str) -> bytes:
        return read_local_file(path.parent / name)

    data, repeats = read_local_file(path), list[str]()
    document = {"openapi": ""} if OPENAPI_START.search(data) else load_document(data, on_repeat=repeats.append)
    keys = set(document) if isinstance(document, dict) else set()
    if keys & {"openapi", "swagger"} and not isinstance(document.get("openapi"), dict):
        compiled = compile_document(data, name=make_name(path.stem) or "api", read_file=read_beside)
        return ToolFile([compiled])
    if repeats:
        raise refuse("", f"{repeats[0]} Remove one of them.")
    entries = document["tools"] if "tools" in keys else [document] if "name" in keys or "function" in keys else document
    file = ToolFile([], document["secrets"] if "secrets" in keys and isinstance(document["secrets"], dict) else {})
    if keys & OPENAI_KEYS or (isinstance(entries, list) and entries and all(map(_is_function_json, entries))):
        commands = list_functions(document)
        tools = [Compiled(ToolSpec(c.name, FunctionKind.name, c.description, commands=(c,))) for c in commands]
    else:
        entries = entries if isinstance(entries, list) else []
        tools = [compile_entry(entry, read_beside, lambda tool: file.open_secrets(Compiled(tool))) for entry in entries]
    if not tools:
        raise refuse("", "This file holds no OpenAPI document, tool definition or function JSON.")
    return ToolFile(tools, file.secrets)


def _is_function_json(entry: Any) -> bool:
    """Whether to read it as OpenAI's, where names are tidied, rather than strictly as a tool entry."""
    plain_keys = {"type", "name", "description", "parameters", "strict"}
    if not isinstance(entry, dict) or entry.get("type", "function") != "function":
        return False
    return bool(entry.keys() <= plain_keys or entry.keys() <= {"type", "function"} or entry.keys() & OPENAI_KEYS)
