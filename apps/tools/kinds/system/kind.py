from dataclasses import dataclass, field
from typing import Any

from apps.core.errors import Refused
from apps.core.schemas.validation import check_arguments
from apps.tools.calling.results import Result
from apps.tools.definitions.entries import Block, read_block, refuse
from apps.tools.kinds.base import CallContext, ReadFile, ToolKind
from apps.tools.specs import Command, Compiled, ToolSpec


@dataclass(frozen=True, slots=True)
class Operation:
    description: str
    required: dict[str, Any] = field(default_factory=dict)
    optional: dict[str, Any] = field(default_factory=dict)
    is_change: bool = False


def _text(description: str, **more: Any) -> dict[str, Any]:
    return {"type": "string", "description": description, "minLength": 1, **more}


def _document_operations(resource: str, whose: str) -> dict[str, Operation]:
    document = {"title": _text("A short title", maxLength=200), "content": _text("The text to keep")}
    return {
        f"{resource}/doc/list": Operation(f"Lists {whose} documents."),
        f"{resource}/doc/search": Operation(f"Searches {whose} documents.", {"text": _text("What to look for")}),
        f"{resource}/doc/create": Operation(f"Saves a text among {whose} documents.", document, is_change=True),
        f"{resource}/doc/delete": Operation(
            f"Deletes one of {whose} documents.",
            {"doc_id": {"type": "integer", "description": "Its id"}},
            is_change=True,
        ),
    }


METADATA = {"metadata": {"type": "object", "description": "The names and values to remember"}}
TASK = {"task": _text("The task's name")}

OPERATIONS = {
    **_document_operations("user", "the visitor's"),
    **_document_operations("agent", "the assistant's"),
    "user/get": Operation("Reads what is remembered about the visitor."),
    "user/update": Operation("Remembers something about the visitor.", METADATA, is_change=True),
    "session/get": Operation("Reads what is remembered about this conversation."),
    "session/update": Operation("Remembers something for this conversation.", METADATA, is_change=True),
    "task/list": Operation("Lists the tasks that can be started."),
    "task/execution/create": Operation(
        "Starts a task in the background.",
        TASK,
        {"input": {"type": "object", "description": "The task's input"}},
        is_change=True,
    ),
    "task/execution/list": Operation("Lists the tasks started for this visitor, with their state."),
    "task/execution/get": Operation(
        "Reads the state and output of a started task.", {"execution_id": {"type": "integer", "description": "Its id"}}
    ),
}


class SystemBlock(Block):
    resource: str
    operation: str
    subresource: str = ""
    resource_id: str = ""
    # Set once here, and so not asked of the model.
    arguments: dict[str, Any] = {}


class SystemKind(ToolKind):
    name = "system"
    label = "System tool"
    summary = "Documents, memory and tasks, run by Callboard."
    icon = "cog-6-tooth"
    form = "apps.tools.kinds.system.form.SystemForm"

    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        block = read_block(entry.get(self.name), SystemBlock, self.name)
        if block.resource_id:
            raise refuse("system.resource_id", "A system tool reaches only the current visitor, session and agent.")
        key = "/".join(filter(None, (block.resource, block.subresource, block.operation))).lower()
        operation = _find_operation(key)
        properties = operation.required | operation.optional
        if unknown := block.arguments.keys() - properties.keys():
            raise refuse(f"system.arguments.{min(unknown)}", f"{key} takes {', '.join(properties) or 'no arguments'}.")
        description = entry.get("description") or operation.description
        command = Command(
            entry["name"],
            description,
            {
                "type": "object",
                "properties": {name: schema for name, schema in properties.items() if name not in block.arguments},
                "required": [name for name in operation.required if name not in block.arguments],
            },
            approval="required" if operation.is_change else "by_method",
            options={"operation": key, "arguments": block.arguments},
        )
        return Compiled(ToolSpec(command.name, self.name, description, commands=(command,)))

    def check(self, tool: ToolSpec) -> None:
        for command in tool.commands:
            operation = _find_operation(str(command.options.get("operation")))
            if command.method or not isinstance(command.options.get("arguments", {}), dict):
                raise refuse(self.name, f"{command.name} is not a system operation.")
            if operation.is_change and command.approval == "by_method":
                message = f"{command.name} changes something. Require approval, or mark it pre-approved."
                raise Refused("invalid", message, field="approval")

    def call(self, tool: ToolSpec, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
        return Result(outcome="failed", error=f"{command.name} works on a conversation. Try it in an agent's preview.")


def complete_arguments(command: Command, arguments: dict[str, Any]) -> dict[str, Any]:
    """Adds the definition's own arguments, and checks all against what the operation takes."""
    operation = OPERATIONS[command.options["operation"]]
    schema = {
        "type": "object",
        "properties": operation.required | operation.optional,
        "required": [*operation.required],
    }
    return check_arguments(schema, arguments | command.options.get("arguments", {}))


def _find_operation(key: str) -> Operation:
    if key not in OPERATIONS:
        raise refuse("system", f"{key[:60]} is not supported. These are: {', '.join(OPERATIONS)}.")
    return OPERATIONS[key]
