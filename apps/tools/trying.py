"""Runs a command of a tool that need not be saved."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from apps.core.secrets import OpenSecret
from apps.core.waiting import release_connection
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import Workspace
from apps.tenants.secrets import clean_secret_value, open_secrets
from apps.tools.calling import call_command, secret_origins
from apps.tools.context import CallContext
from apps.tools.definitions import check_tool
from apps.tools.results import Result
from apps.tools.specs import Command, ToolSpec


def try_command(
    *,
    workspace: Workspace,
    tool: ToolSpec,
    command: Command,
    arguments: Any,
    actor: Actor,
    secret_values: Mapping[str, str] | None = None,
) -> Result:
    """Really sends it, with no approval and also when it is switched off. Secrets not typed come from the workspace."""
    tool = replace(tool, commands=(command,))
    check_tool(tool)
    secrets = open_secrets(workspace.pk, tool.secret_names) | open_typed_secrets(tool, secret_values or {})
    record_event("tool.tested", actor=actor, subject=workspace, tool=tool.name, command=command.name)
    release_connection()
    return call_command(tool, command, arguments, CallContext(secrets=secrets, workspace_id=workspace.pk))


def open_typed_secrets(tool: ToolSpec, values: Mapping[str, str]) -> dict[str, OpenSecret]:
    """Someone who types a value knows it, and so may send it wherever the tool now points."""
    return {
        name: OpenSecret(clean_secret_value(name, values[name]), tuple(origins))
        for name, origins in secret_origins(tool).items()
        if name in values
    }
