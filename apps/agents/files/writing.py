"""Writes a workspace file that needs no other file."""

import re
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from apps.agents.files.form import WorkspaceFile
from apps.core.documents import NUMBER
from apps.tools.definitions import write_entry


def write_workspace(file: WorkspaceFile) -> dict[str, Any]:
    """The document that `read_workspace` reads back to the same value."""
    document = msgspec.json.decode(msgspec.json.encode(replace(file, tools=[], tool_releases={})))
    document["tools"] = [write_entry(compiled.tool, compiled.source) for compiled in file.tools]
    document["tool_releases"] = {key: write_entry(compiled.tool) for key, compiled in file.tool_releases.items()}
    for agent in document.get("agents", ()):
        if "skills" in agent:
            agent["skills"] = [skill["tool"] if len(skill) == 1 else skill for skill in agent["skills"]]
    return {key: document[key] for key in WorkspaceFile.__struct_fields__ if document.get(key)}


def write_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
# PyYAML writes YAML 1.1, which would leave text such as 1e3 unquoted.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(rf"(?:{NUMBER.pattern})\Z"), list("-+.0123456789"))
