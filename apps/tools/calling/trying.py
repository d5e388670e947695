"""Runs a command of a tool that need not be saved."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from apps.core.concurrency.waiting import release_connection
from apps.core.secrets.values import OpenSecret
from apps.tenants.audit import Actor, record_event
from apps.tenants.credentials.secrets import clean_secret_value, open_secrets
from apps.tenants.metering.editing import metering_test
from apps.tenants.models import Workspace
from apps.tools.calling.commands import bind_secrets, call_command
from apps.tools.calling.context import CallContext
from apps.tools.calling.results import Result
from apps.tools.definitions.compiling import check_tool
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
    secrets = open_tool_secrets(secret_values or {}, tool)
    with metering_test(workspace):
        record_event("tool.tested", actor=actor, subject=workspace, tool=tool.name, command=command.name)
        release_connection()
        return call_command(tool, command, arguments, CallContext(secrets=secrets, workspace_id=workspace.pk))


def open_tool_secrets(typed: Mapping[str, str], tool: ToolSpec) -> dict[str, OpenSecret]:
    return open_secrets(tool.secret_names) | open_typed_secrets(tool, typed)


def open_typed_secrets(tool: ToolSpec, values: Mapping[str, str]) -> dict[str, OpenSecret]:
    names = [name for name in tool.secret_names if name in values]
    return bind_secrets(tool, {name: clean_secret_value(name, values[name]) for name in names})
