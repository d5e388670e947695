"""Translates a helix.yaml into a workspace file."""

import re
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from apps.core.names import make_name
from apps.tools.auth.literal_keys import KeyFinder
from apps.tools.calling.building.styles import write_text
from apps.tools.definitions.compiling import compile_entry, write_entry
from apps.tools.definitions.entries import read_block, refuse
from apps.tools.specs import Command
from apps.workspace_files.reading.sources import Sources
from apps.workspace_files.specs import at

Entry = dict[str, Any]

# Helix's name for each kind of static value, and where it goes in a request.
STATICS = {"headers": "header", "query": "query", "path_params": "path"}
ASSISTANT_KEYS = ("id", "name", "description", "system_prompt", "apis", "gptscripts")
API_KEYS = ("name", "description", "url", "schema", *STATICS)
VARIABLE = re.compile(r"\$\{(\w+)\}")


def is_helix(document: Any) -> bool:
    return isinstance(document, dict) and ("assistants" in document or document.get("kind") == "AIApp")


class HelixTranslator:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.tools: dict[str, Entry] = {}
        self.secrets: dict[str, Entry] = {}
        # What the file sets that has no meaning here.
        self.notes: list[str] = []

    def translate(self, document: Entry) -> Entry:
        app = document | read_block(document.get("spec") or {}, Entry, "spec")
        title = str(app.get("name") or read_block(app.get("metadata") or {}, Entry, "metadata").get("name") or "")
        if not (assistants := _read_entries(app, "assistants")):
            raise refuse("assistants", "The file has none.")
        self._note_ignored(app, app.keys() - {"triggers"}, "")
        agents = []
        for index, assistant in enumerate(assistants):
            with at(f"assistants[{index}]"):
                agents.append(self._translate_assistant(assistant, f"{title}_{index + 1}" if index else title))
        workspace = make_name(title).lower()
        return {"workspace": workspace, "secrets": self.secrets, "tools": list(self.tools.values()), "agents": agents}

    def _translate_assistant(self, assistant: Entry, default_name: str) -> Entry:
        name = make_name(str(assistant.get("name") or default_name)).lower() or "assistant"
        self._note_ignored(assistant, ASSISTANT_KEYS, f"{name}: ")
        skills = []
        for index, api in enumerate(_read_entries(assistant, "apis")):
            with at(f"apis[{index}]"):
                skills.append(self._add_tool(self._translate_api(api)))
        for index, script in enumerate(_read_entries(assistant, "gptscripts")):
            with at(f"gptscripts[{index}]"):
                skills += map(self._add_tool, self._translate_scripts(script))
        description, instructions = assistant.get("description"), assistant.get("system_prompt")
        return {"name": name, "description": description, "instructions": instructions, "skills": skills}

    def _translate_api(self, api: Entry) -> Entry:
        name = make_name(str(api.get("name") or "")).lower()
        self._note_ignored(api, API_KEYS, f"{name}: ")
        if not (schema := api.get("schema")):
            raise refuse("schema", "Give the OpenAPI document: its text, its URL or the path of its file.")
        if not isinstance(schema, str) or "\n" in schema.strip() or schema.lstrip().startswith("{"):
            source = {"document": schema}
        else:
            source = {"document_url" if re.match(r"\s*https?://", schema) else "file": schema.strip()}
        entry = {"name": name, "description": api.get("description"), "openapi": source | {"url": api.get("url")}}
        compiled = compile_entry(entry, self.sources.read_file)

        keys, commands = KeyFinder(name), compiled.tool.commands
        for key, location in STATICS.items():
            for field, value in read_block(api.get(key) or {}, Entry, key).items():
                text = write_text(value)
                self.secrets |= {make_name(v).lower(): {"env": v} for v in VARIABLE.findall(text)}
                is_key = location != "path" and keys.take(location, field, text)
                if not is_key and VARIABLE.search(text):
                    raise refuse(f"{key}.{field}", "A ${VARIABLE} can stand only for a whole header or query value.")
                commands = tuple(_fix_value(command, location, field, None if is_key else text) for command in commands)
        self.secrets |= {
            secret: {"value": value} for secret, value in (compiled.secret_values | keys.secret_values).items()
        }
        tool = replace(compiled.tool, commands=commands, credentials=(*compiled.tool.credentials, *keys.credentials))
        return write_entry(tool, compiled.source)

    def _translate_scripts(self, script: Entry) -> list[Entry]:
        def translate(name: Any, source: Entry) -> Entry:
            head = {"name": make_name(str(name or "")), "description": script.get("description")}
            return {**head, "type": "gptscript", "gptscript": source}

        if not script.get("file"):
            return [translate(script.get("name"), {"content": script.get("content")})]
        files = self.sources.find_files(read_block(script["file"], str, "file"))
        name = script.get("name") if len(files) == 1 else None
        return [translate(name or PurePath(file).stem, {"file": file}) for file in files]

    def _add_tool(self, entry: Entry) -> str:
        """Assistants may share a tool by each spelling it out."""
        if self.tools.setdefault(entry["name"], entry) != entry:
            raise refuse("name", f"Another tool in the file is named {entry['name']} too. Rename one of them.")
        return entry["name"]

    def _note_ignored(self, entry: Entry, known: Any, prefix: str) -> None:
        if ignored := [key for key, value in entry.items() if value and key not in known]:
            self.notes.append(f"{prefix}Callboard leaves out {', '.join(ignored)}.")


def _read_entries(parent: Entry, key: str) -> list[Entry]:
    return read_block(parent.get(key) or [], list[Entry], key)


def _fix_value(command: Command, location: str, name: str, value: str | None) -> Command:
    """Sends `value` with the command, or leaves that to a credential, and takes its argument from the model."""
    fold = str.lower if location == "header" else str
    fixed = {a for a, p in command.placements.items() if p.location == location and fold(p.name) == fold(name)}
    schema = command.parameters | {"properties": _without(command.parameters.get("properties", {}), fixed)}
    if "required" in schema:
        schema["required"] = [argument for argument in schema["required"] if argument not in fixed]
    command = replace(command, parameters=schema, placements=_without(command.placements, fixed))
    if value is None:
        return command
    if location == "header":
        return replace(command, headers=command.headers | {name: value})
    if location == "path":
        return replace(command, path=command.path.replace(f"{{{name}}}", quote(value, safe="")))
    route = command.path.partition("#")[0]
    return replace(command, path=f"{route}{'&' if '?' in route else '?'}{urlencode({name: value}, quote_via=quote)}")


def _without(mapping: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in names}
