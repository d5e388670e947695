"""Changes to a tool's draft. Every one of them is checked whole and counted as an edit."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from msgspec.structs import replace

from apps.core.concurrency.reuse import reused
from apps.core.database.saving import delete_unused, save_valid
from apps.core.errors import Refused
from apps.tenants.audit import Actor, record_event
from apps.tools.auth.moving_keys import move_keys
from apps.tools.definitions.compiling import check_tool
from apps.tools.editing.secrets import store_secrets
from apps.tools.importing.findings import request_findings
from apps.tools.models import COMMAND_COLUMNS, Parameter, Tool, ToolCommand
from apps.tools.specs import Command, Compiled, ToolSpec

BATCH_SIZE = 500
PARAMETER_COLUMNS = ("position", "name", "required", "schema", "location", "placement")


@transaction.atomic
def save_tool(
    *,
    tool: Tool,
    spec: ToolSpec,
    actor: Actor,
    revision: int | None = None,
    secret_values: Mapping[str, str] | None = None,
    source: str | None = None,
    source_url: str | None = None,
) -> Tool:
    """Makes `spec` the draft of `tool`, which may be a new `Tool(workspace=...)`.

    `secret_values` are keyed by the names in the spec's credentials, and may be saved under others.
    `source` left as None stays as it is.
    """
    check_tool(spec)
    is_new = tool.pk is None
    if not is_new:
        tool.begin_edit(revision)
        tool.lock()
    before = ToolSpec(spec.name, spec.kind) if is_new else tool.read_draft()
    typed = Compiled(
        spec,
        secret_values=dict(secret_values or {}),
        source=tool.source if source is None else source,
        source_url=tool.source_url if source_url is None else source_url,
    )
    moved = move_keys(typed, replaces_values=True, is_source_new=typed.source != tool.source)
    spec = store_secrets(
        workspace=tool.workspace, before=before, spec=moved.tool, values=moved.secret_values, actor=actor
    )
    for name, value in msgspec.structs.asdict(spec).items():
        if name != "commands":
            setattr(tool, name, msgspec.to_builtins(value))
    if has_new_source := moved.source != tool.source:
        tool.source, tool.findings = moved.source, None
    tool.source_url = moved.source_url
    save_valid(tool)
    _store_commands(tool, before.commands, spec.commands)
    record_event("tool.created" if is_new else "tool.edited", actor=actor, subject=tool)
    if has_new_source:
        request_findings(tool)
    return tool


@transaction.atomic
def save_command(*, tool: Tool, command: Command, actor: Actor, name: str = "", revision: int | None = None) -> None:
    """Adds a command to the draft, or puts it in the place of the one called `name`."""
    tool.begin_edit(revision)
    tool.lock()
    check_tool(alone := replace(tool.read_draft([]), commands=(command,)))
    if command.name != name and tool.commands.filter(name=command.name).exists():
        raise Refused("invalid", f"{tool} already has a command named {command.name}.", field="name")
    row = find_command(tool, name) if name else ToolCommand(tool=tool, position=_next_position(tool))
    if move_keys(Compiled(alone)).tool.commands != alone.commands:
        # It holds a key, which changes the tool's credentials too.
        draft = tool.read_draft()
        commands = [command if each.name == name else each for each in draft.commands]
        save_tool(tool=tool, spec=replace(draft, commands=(*commands, *([] if name else [command]))), actor=actor)
        return
    _write_commands([(row, command)])
    tool.save(update_fields=["updated_at"])
    record_event("tool.edited", actor=actor, subject=tool, command=command.name)


@transaction.atomic
def remove_command(*, tool: Tool, name: str, actor: Actor, revision: int | None = None) -> None:
    tool.begin_edit(revision)
    find_command(tool, name).delete()
    tool.save(update_fields=["updated_at"])
    record_event("tool.edited", actor=actor, subject=tool, removed=name)


def save_test_values(*, tool: Tool, command: str, values: Mapping[str, str]) -> None:
    """Test values are notes for the editor: they are in no release, and the model never sees them."""
    parameters = list(find_command(tool, command).parameters.all())
    for parameter in parameters:
        parameter.test_value = values.get(parameter.name, "")
    Parameter.objects.bulk_update(parameters, ["test_value"], BATCH_SIZE)


@transaction.atomic
def delete_tool(*, tool: Tool, actor: Actor) -> None:
    record_event("tool.deleted", actor=actor, subject=tool)
    delete_unused(tool)


def prepare_to_save(spec: ToolSpec, before: ToolSpec | None) -> None:
    """Inside `reusing`, does the part of `save_tool` that needs no transaction."""
    check_tool(spec)
    unchanged = set(map(_write_for_comparing, before.commands if before else ()))
    for command in spec.commands:
        if _write_for_comparing(command) not in unchanged:
            _split(command)


def find_command(tool: Tool, name: str) -> ToolCommand:
    try:
        return tool.commands.get(name=name)
    except ToolCommand.DoesNotExist:
        raise Refused("unknown_command", f"{tool} has no command named {name}.", status=404) from None


def read_command(tool: Tool, name: str) -> Command:
    return tool.read_draft([find_command(tool, name).name]).commands[0]


def _next_position(tool: Tool) -> int:
    last = tool.commands.last()
    return last.position + 1 if last else 0


def _store_commands(tool: Tool, before: tuple[Command, ...], after: tuple[Command, ...]) -> None:
    unchanged = set(map(_write_for_comparing, before))
    rows = {row.name: row for row in tool.commands.only("name", "position", "tool", "workspace")}
    tool.commands.filter(name__in=rows.keys() - {command.name for command in after}).delete()
    changed, moved = [], []
    for position, command in enumerate(after):
        row = rows.get(command.name) or ToolCommand(tool=tool)
        if _write_for_comparing(command) not in unchanged:
            changed.append((row, command))
        elif row.position != position:
            moved.append(row)
        row.position = position
    ToolCommand.objects.bulk_update(moved, ["position"], BATCH_SIZE)
    _write_commands(changed)


def _write_commands(pairs: list[tuple[ToolCommand, Command]]) -> None:
    old = Parameter.objects.filter(command__in=[row for row, _ in pairs if row.pk])
    test_values = {(p.command_id, p.name): p.test_value for p in old.exclude(test_value="")}
    old.delete()
    split = [(row, command, *_split(command)) for row, command in pairs]
    for row, command, details, _ in split:
        row.workspace_id, row.details = row.tool.workspace_id, details
        for name in COMMAND_COLUMNS:
            setattr(row, name, getattr(command, name))
    ToolCommand.objects.bulk_create(
        [row for row, _ in pairs],
        BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["position", "details", *COMMAND_COLUMNS],
    )
    _insert_parameters(
        [
            (row.workspace_id, row.pk, test_values.get((row.pk, name), ""), *values)
            for row, _, _, parameters in split
            for name, values in parameters.items()
        ]
    )


@reused
def _write_for_comparing(command: Command) -> str:
    """As text, since Python holds True equal to 1 and ignores the order of properties."""
    return repr(command)


@reused
def _split(command: Command) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Its row's `details`, and each parameter's PARAMETER_COLUMNS as they are stored. `Tool.read_draft` joins them."""
    fields = msgspec.to_builtins(replace(command, parameters={}, placements={}))
    details = {name: value for name, value in fields.items() if name not in (*COMMAND_COLUMNS, "parameters")}
    required = command.parameters.get("required", [])
    # A required name need not be listed under "properties".
    properties = command.parameters.get("properties", {})
    properties = properties | {name: {} for name in required if name not in properties}
    if rest := {key: v for key, v in command.parameters.items() if key not in ("type", "properties", "required")}:
        details["parameters"] = rest
    parameters, database = {}, connections[DEFAULT_DB_ALIAS]
    columns: list[Any] = [Parameter._meta.get_field(name) for name in PARAMETER_COLUMNS]
    for position, (name, schema) in enumerate(properties.items()):
        placement = msgspec.to_builtins(command.placements.get(name)) or {}
        if placement.get("name") == name:
            del placement["name"]
        values = (position, name, name in required, schema, placement.pop("in", ""), placement)
        parameters[name] = [column.get_db_prep_value(v, database) for column, v in zip(columns, values, strict=True)]
    return details, parameters


def _insert_parameters(rows: list[tuple[Any, ...]]) -> None:
    """A large document has tens of thousands, and `bulk_create` would take longer over them than its import does."""
    database = connections[DEFAULT_DB_ALIAS]
    names = ("workspace_id", "command_id", "test_value", *PARAMETER_COLUMNS)
    columns, marks = ", ".join(map(database.ops.quote_name, names)), ", ".join(["%s"] * len(names))
    with database.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {Parameter._meta.db_table} ({columns}) VALUES ({marks})", rows)
