"""Writes a workspace file that needs no other file."""

from typing import Any

import msgspec
from msgspec.structs import replace

from apps.tools.definitions.compiling import write_entry
from apps.workspace_files.specs import WorkspaceFile


def write_workspace(file: WorkspaceFile) -> dict[str, Any]:
    """The document that `read_workspace` reads back to the same value."""
    document = msgspec.json.decode(msgspec.json.encode(replace(file, tools=[], tool_releases={})))
    if file.tools or file.tool_releases:
        # Spelled-out tools without it are how a reader knows an export of the first version.
        document["format"] = file.format
    document["tools"] = [write_entry(compiled.tool, compiled.source) for compiled in file.tools]
    document["tool_releases"] = {key: write_entry(compiled.tool) for key, compiled in file.tool_releases.items()}
    for agent in document.get("agents", ()):
        if "skills" in agent:
            agent["skills"] = [skill["tool"] if len(skill) == 1 else skill for skill in agent["skills"]]
    return {key: document[key] for key in WorkspaceFile.__struct_fields__ if document.get(key)}
