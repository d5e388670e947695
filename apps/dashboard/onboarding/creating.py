"""Makes an agent that works from the start, around a tool or from a template."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from django.db import transaction

from apps.agents.drafts.editing import save_agent, save_skill
from apps.agents.models import Agent, Skill
from apps.core.concurrency.reuse import atomic_after
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.core.names import find_free_name
from apps.tenants.audit import Actor
from apps.tenants.models import Workspace
from apps.tools.definitions.compiling import compile_entry
from apps.tools.editing.drafts import save_tool
from apps.tools.models import Tool
from apps.workspace_files.reading.sources import Sources


class AgentTemplate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A file in agent_templates/."""

    title: str
    summary: str
    icon: str  # A name from heroicons.com.
    # What the preview suggests asking.
    question: str
    # A tool file's `api_call` entry, without its URL.
    tool: dict[str, Any]
    agent: dict[str, Any]
    url_example: str
    url_help: str
    url: str = ""
    # The argument that the URL must have a place for.
    url_argument: str = ""


@cache
def load_templates() -> dict[str, AgentTemplate]:
    paths = sorted(Path(__file__).with_name("agent_templates").glob("*.yaml"))
    return {path.stem: msgspec.convert(load_document(path.read_bytes()), AgentTemplate) for path in paths}


def create_agent_with(*, tool: Tool, agent: Agent, actor: Actor) -> Agent:
    with atomic_after(tool.read_draft):
        save_agent(agent=agent, actor=actor)
        save_skill(skill=Skill(agent=agent, tool=tool), actor=actor)
        return agent


@transaction.atomic
def create_from_template(*, template: AgentTemplate, workspace: Workspace, url: str, token: str, actor: Actor) -> Agent:
    """Only adds: where a name is taken, the new agent, function or secret gets a number."""
    name = find_free_name(template.tool["name"], Tool.objects.values_list("name", flat=True))
    secret = f"{name}_token"
    entry = template.tool | {"name": name, "api_call": template.tool["api_call"] | {"url": url}}
    try:
        compiled = compile_entry(entry | ({"auth": {"bearer": secret}} if token else {}), Sources().read_file)
    except Refused as refusal:
        message = refusal.message.removeprefix(f"{name}: ").removeprefix("api_call.url: ")
        raise Refused("invalid", message, field="url") from None
    if compiled.problems:
        raise Refused("invalid", compiled.problems[0].message, field="url")
    secret_values = compiled.secret_values | ({secret: token} if token else {})
    tool = save_tool(tool=Tool(workspace=workspace), spec=compiled.tool, actor=actor, secret_values=secret_values)
    fields = template.agent | {"name": name_agent(template.agent["name"])}
    return create_agent_with(tool=tool, agent=Agent(workspace=workspace, **fields), actor=actor)


def name_agent(stem: str) -> str:
    return find_free_name(stem, Agent.objects.values_list("name", flat=True))
