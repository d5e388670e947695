"""Functions that were defined for OpenAI. Each is a client function until it is bound, and an API function after."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from msgspec.structs import replace

from apps.core.concurrency.waiting import release_connection
from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.core.secrets.values import reveal
from apps.tenants.audit import Actor
from apps.tenants.credentials.secrets import open_secrets, save_secret
from apps.tenants.models import Secret, Workspace
from apps.tools.editing.drafts import save_tool
from apps.tools.importing.function_json import pull_functions, read_functions
from apps.tools.importing.reimport import keep_edits
from apps.tools.kinds.api_call.editing import place_arguments
from apps.tools.kinds.function import FunctionKind
from apps.tools.models import Tool
from apps.tools.specs import Command, ToolSpec

KEY_SECRET = "openai_account_key"
# With the function's name at OpenAI, this is its tool's source URL: it is found again after a rename.
SOURCE_PREFIX = "openai:"


@dataclass
class Taken:
    """The names of the functions, by what became of them."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    # With the reason.
    skipped: dict[str, str] = field(default_factory=dict)


def connect_account(*, workspace: Workspace, key: str, actor: Actor) -> None:
    save_secret(workspace=workspace, name=KEY_SECRET, value=key, origins=[settings.OPENAI_URL], actor=actor)


def find_account_key() -> Secret | None:
    return Secret.objects.filter(name=KEY_SECRET).first()


def list_taken_functions() -> QuerySet[Tool]:
    return Tool.objects.filter(source_url__startswith=SOURCE_PREFIX)


def pull_account(*, workspace: Workspace, actor: Actor) -> Taken:
    if not (secrets := open_secrets([KEY_SECRET])):
        raise Refused("not_connected", "Connect an OpenAI account first.")
    key = reveal(secrets, KEY_SECRET, origin_of(settings.OPENAI_URL))
    release_connection()
    return take_functions(workspace=workspace, functions=pull_functions(key, settings.OPENAI_URL), actor=actor)


def take_functions(*, workspace: Workspace, functions: Sequence[Command], actor: Actor) -> Taken:
    """Adds new functions and brings known ones up to date. Bindings and edits stay, and nothing is deleted."""
    known = {tool.source_url: tool for tool in list_taken_functions()}
    taken = Taken()
    for function in functions:
        url = SOURCE_PREFIX + function.name
        source = json.dumps({key: getattr(function, key) for key in ("name", "description", "parameters")}, indent=2)
        tool = known.get(url) or Tool(workspace=workspace)
        if tool.source == source:
            taken.unchanged.append(tool.name)
            continue
        try:
            with transaction.atomic():
                save_tool(tool=tool, spec=_follow(tool, function), actor=actor, source=source, source_url=url)
        except Refused as refusal:
            taken.skipped[function.name] = refusal.message
        else:
            (taken.updated if url in known else taken.added).append(tool.name)
    return taken


def _follow(tool: Tool, function: Command) -> ToolSpec:
    if tool.pk is None:
        return ToolSpec(function.name, FunctionKind.name, function.description, commands=(function,))
    tool.lock()
    draft = tool.read_draft()
    [old] = read_functions(tool.source)
    description = function.description if draft.description == old.description else draft.description
    if bound := next((command for command in draft.commands if command.method), None):
        old, function = (place_arguments(replace(c, path=bound.path), bound.method) for c in (old, function))
    commands = keep_edits(imported=[old], draft=draft.commands, fresh=[function])
    return replace(draft, description=description, commands=commands)
