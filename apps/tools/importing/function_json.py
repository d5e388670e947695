"""Reads functions as OpenAI defines them, pasted or from an account."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from msgspec.structs import replace

from apps.core import outbound
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.core.names import make_name
from apps.core.schemas.validation import check_schema
from apps.tools.auth.redaction import redact
from apps.tools.calling.replies import read_reply
from apps.tools.calling.results import Result
from apps.tools.definitions.entries import refuse
from apps.tools.definitions.signatures import read_parameters
from apps.tools.specs import Command

PAGE_SIZE = 100
MAX_PAGES = 100
# What holds functions: a nested tool, a request or a saved agent, an older request, and a page of agents.
CONTAINER_KEYS = ("function", "tools", "functions", "data")


def read_functions(text: str | bytes) -> list[Command]:
    """Takes one function or a list, flat or nested, or a request, assistant or agent that holds them."""
    commands = list_functions(load_document(text))
    if not commands:
        raise refuse("", 'No function was found. Paste JSON such as {"name": "...", "parameters": {...}}.')
    return commands


def list_functions(document: Any) -> list[Command]:
    """A function that is listed twice counts once. Another of the same name gets a number."""
    distinct = {repr(command): command for command in map(_read_function, _find_functions(document))}
    commands: dict[str, Command] = {}
    counts: Counter[str] = Counter()
    for command in distinct.values():
        name = command.name
        while name in commands:
            counts[command.name[:56]] += 1
            name = f"{command.name[:56]}_{counts[command.name[:56]] + 1}"
        commands[name] = replace(command, name=name)
    return list(commands.values())


def pull_functions(api_key: str, base_url: str) -> list[Command]:
    """The functions of every saved agent in the key's project. Oldest first, so that their names stay put."""
    headers = {"Authorization": f"Bearer {api_key}", "OpenAI-Beta": "agents=v1"}
    query: dict[str, Any] = {"limit": PAGE_SIZE, "order": "asc"}
    tools: list[Any] = []
    for _ in range(MAX_PAGES):
        url = f"{base_url.rstrip('/')}/agents?{urlencode(query)}"
        response = outbound.send(outbound.Request("GET", url, headers, secrets=(api_key,)))
        page = read_reply(response)
        if response.status != 200 or not isinstance(page, dict) or not isinstance(page.get("data"), list):
            raise _refuse_pull(response.status, page, api_key)
        agents = [agent for agent in page["data"] if isinstance(agent, dict)]
        tools += [agent.get("tools") for agent in agents]
        if not (page.get("has_more") and agents):
            return list_functions(tools)
        query["after"] = agents[-1].get("id")
    raise Refused("too_many_agents", f"The account has over {MAX_PAGES * PAGE_SIZE:,} agents. Paste the JSON instead.")


def _find_functions(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for item in node:
            yield from _find_functions(item)
    elif isinstance(node, dict):
        if inner := [node[key] for key in CONTAINER_KEYS if isinstance(node.get(key), dict | list)]:
            yield from _find_functions(inner)
        elif node.get("type", "function") == "function" and node.keys() & {"name", "parameters"}:
            yield node


def _read_function(function: dict[str, Any]) -> Command:
    if not (name := make_name(str(function.get("name") or ""))):
        raise refuse("name", "Every function needs a name, in letters, digits, underscores and hyphens.")
    schema = function.get("parameters") or function.get("input_schema") or function.get("inputSchema")
    parameters = read_parameters(schema, f"{name}.parameters")
    try:
        check_schema(parameters)
    except Refused as refusal:
        raise refuse(f"{name}.parameters", refusal.message) from None
    return Command(name, str(function.get("description") or "").strip(), parameters)


def _refuse_pull(status: int, page: Any, api_key: str) -> Refused:
    error = page.get("error") if isinstance(page, dict) else None
    said = str(error.get("message", "")) if isinstance(error, dict) else ""
    hint = {
        401: "Check the API key.",
        403: "The key needs permission to read agents.",
        404: "This server keeps no saved agents. Paste the functions' JSON instead.",
    }.get(status) or redact(Result(outcome="failed", error=said), [api_key]).error[:300]
    return Refused("pull_failed", f"The agents could not be listed ({status}). {hint}".strip(), status=502)
