"""Turns a script's tools into commands. The entry point is the one an agent sees; the rest are internal."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from msgspec.structs import replace

from apps.core.errors import Refused
from apps.core.names import make_name
from apps.core.outbound import origin_of
from apps.tools.auth.literal_keys import holds_url_key
from apps.tools.auth.stray_keys import is_in_prompt
from apps.tools.definitions.entries import refuse
from apps.tools.kinds.gptscript.parser import ScriptTool, parse_script, refuse_line
from apps.tools.kinds.openapi import compile_document, fetch_document
from apps.tools.specs import Command, Placement, Problem

MAX_TOOLS = 200
MAX_DOCUMENTS = 5
VARIABLE = re.compile(r"\$\{(\w+)\}")
REFERENCE = re.compile(r"(?:(?P<operations>\S+) from )?(?P<target>.+?)(?: as (?P<alias>\S+))?")

URL = {"url": "The URL"}
BUILTINS = {
    "sys.time.now": ("Returns the current date and time.", "", {}),
    "sys.abort": ("Stops the script with an error.", "", {"message": "Why it stopped"}),
    "sys.http.get": ("Downloads a URL.", "GET", URL),
    "sys.http.html2text": ("Downloads a web page as plain text.", "GET", URL),
    "sys.http.post": ("Posts to a URL.", "POST", {**URL, "content": "The body", "contentType": "Its media type"}),
}
SHARED_SERVER = "would run a program, or use files or the environment, on a server that others share."


class ScriptCompiler:
    def __init__(self, text: str, *, name: str, description: str, allowed_hosts: list[str]) -> None:
        self.tools = parse_script(text)
        if not 1 <= len(self.tools) <= MAX_TOOLS:
            raise refuse("gptscript", f"A script has 1 to {MAX_TOOLS} tools, and this has {len(self.tools)}.")
        self.allowed_hosts = allowed_hosts
        self.entry_name, self.entry_description = name, description
        self.by_name = {tool.name.lower(): tool for tool in self.tools if tool.name}
        for tool in self.tools:
            if tool is not self.tools[0] and self.by_name.get(tool.name.lower()) is not tool:
                raise refuse_line(tool.line, "Each tool after the first needs a `Name` of its own.")
        self.commands: dict[str, Command] = {}
        self.documents: dict[str, list[Command]] = {}
        self.problems: list[Problem] = []

    def compile(self) -> tuple[Command, ...]:
        own = [self._compile_tool(tool) for tool in self.tools]
        for tool in self.tools:
            self.problems += [
                Problem(f"line {n}", f"`{key}` is ignored: the agent's applies.") for key, n in tool.ignored
            ]
        commands = (*own, *self.commands.values())
        if writes := [command.name for command in commands if command.is_internal and command.needs_approval]:
            message = "A script cannot wait for approval. Mark these read-only or pre-approved, or they are not sent: "
            self.problems.append(Problem("gptscript", message + ", ".join(writes[:10])))
        return commands

    def _name_of(self, tool: ScriptTool) -> str:
        name = make_name(tool.name)
        return self.entry_name if tool is self.tools[0] else f"{name[:59]}_tool" if name == self.entry_name else name

    def _compile_tool(self, tool: ScriptTool) -> Command:
        is_entry = tool is self.tools[0]
        command = Command(
            self._name_of(tool),
            (is_entry and self.entry_description) or tool.description,
            _describe_parameters(tool.parameters),
            is_internal=not is_entry,
        )
        program, _, rest = tool.body.partition("\n")
        if re.match("#!https?://", program):
            return _as_request(command, program[2:].strip(), tool)
        if is_in_prompt(tool.body):
            message = "This text holds a key, which the model would read. Put it in the URL of a `#!https://` tool."
            raise refuse_line(tool.body_line, message)
        if program.strip() == "#!sys.echo":
            return replace(command, options={"builtin": "sys.echo", "text": rest.strip()})
        if program.startswith("#!"):
            builtin = self._compile_builtin(program[2:].strip(), tool.body_line)
            return replace(builtin, name=command.name, description=command.description, is_internal=not is_entry)
        everyones = [reference for other in self.tools for reference in other.references.get("global_tools", [])]
        tools = self._resolve_all([*tool.references.get("tools", []), *everyones, *self._shared_with(tool)])
        context = self._resolve_all(tool.references.get("context", []))
        return replace(
            command, options={"text": tool.body, "tools": tools, "context": context, "json": tool.wants_json}
        )

    def _shared_with(self, tool: ScriptTool) -> list[tuple[str, int]]:
        used = [
            self.by_name.get(name.lower()) for key in ("tools", "context") for name, _ in tool.references.get(key, [])
        ]
        return [reference for other in used if other for reference in other.references.get("shared_tools", [])]

    def _resolve_all(self, references: list[tuple[str, int]]) -> list[str]:
        return list(dict.fromkeys(name for reference, line in references for name in self._resolve(reference, line)))

    def _resolve(self, reference: str, line: int) -> list[str]:
        parts = REFERENCE.fullmatch(reference)
        target = parts["target"] if parts else reference
        if local := self.by_name.get(reference.lower()) or self.by_name.get(target.lower()):
            return [self._name_of(local)]
        if target.startswith("sys."):
            found = [self._compile_builtin(target.removesuffix("?"), line)]
        elif parts and re.match("https?://", target):
            patterns = (parts["operations"] or "*").split("|")
            found = [c for c in self._import(target, line) if any(fnmatchcase(c.name, p) for p in patterns)]
            if not found:
                raise refuse_line(line, f"The document has no operation {parts['operations']} that can be called.")
        else:
            raise refuse_line(
                line, f"{target[:80]} is not a tool in this file. Other files and scripts are not loaded."
            )
        for command in found:
            if self.commands.setdefault(command.name, command) != command:
                raise refuse_line(line, f"Two documents have an operation named {command.name}.")
        return [command.name for command in found]

    def _compile_builtin(self, name: str, line: int) -> Command:
        if name not in BUILTINS:
            raise refuse_line(line, f"{name[:60]} {SHARED_SERVER}")
        description, method, parameters = BUILTINS[name]
        if method and not self.allowed_hosts:
            raise refuse_line(line, f"{name} lets the model pick a URL. List its hosts in `gptscript.allowed_hosts`.")
        return Command(
            make_name(name),
            description,
            _describe_parameters(parameters),
            {argument: Placement("body", argument) for argument in parameters} if method else {},
            method,
            is_internal=True,
            options={"builtin": name},
        )

    def _import(self, url: str, line: int) -> list[Command]:
        if url not in self.documents:
            if len(self.documents) == MAX_DOCUMENTS:
                raise refuse_line(line, f"A script can use at most {MAX_DOCUMENTS} OpenAPI documents.")
            if holds_url_key(url):
                raise refuse_line(line, "The document's URL holds a key. Add the API as an OpenAPI tool instead.")
            try:
                api = compile_document(fetch_document(url), document_url=url).tool
            except Refused as refusal:
                raise refuse_line(line, f"A URL must be an OpenAPI document. {refusal.message}") from None
            self.documents[url] = [
                replace(command, base_url=command.base_url or api.base_url, is_internal=True)
                for command in api.commands
                if command.enabled
            ]
        return self.documents[url]


def _describe_parameters(parameters: dict[str, str]) -> dict[str, object]:
    properties = {name: {"type": "string", "description": text} for name, text in parameters.items()}
    return {"type": "object", "properties": properties}


def _as_request(command: Command, url: str, tool: ScriptTool) -> Command:
    """Posts all the arguments as JSON. Those that the URL names go there as well."""
    if "$" in (host := re.split("[/?]", url.partition("//")[2])[0]):
        raise refuse_line(tool.body_line, f"The host {host} cannot hold a variable.")
    names = {name.lower(): name for name in tool.parameters}
    if unknown := [name for name in VARIABLE.findall(url) if name.lower() not in names]:
        raise refuse_line(tool.body_line, f"${{{unknown[0]}}} is not a parameter, and the environment is not read.")
    in_url = {names[name.lower()] for name in VARIABLE.findall(url)}
    try:
        origin = origin_of(url)
    except Refused as refusal:
        raise refuse_line(tool.body_line, refusal.message) from None
    parts = urlsplit(VARIABLE.sub(lambda match: f"{{{names[match[1].lower()]}}}", url))
    return replace(
        command,
        method="POST",
        base_url=origin,
        path=f"{parts.path}?{parts.query}".removesuffix("?"),
        placements={name: Placement("path" if name in in_url else "body", name) for name in tool.parameters},
        body_media_type="application/json",
        is_body_required=True,
        options={"also_in_body": sorted(in_url)},
    )
