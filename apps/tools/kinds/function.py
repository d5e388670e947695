from typing import Any

from apps.tools.calling.results import Result
from apps.tools.definitions.entries import Block, read_block, refuse
from apps.tools.definitions.signatures import read_parameters
from apps.tools.kinds.base import CallContext, ReadFile, ToolKind
from apps.tools.specs import Command, Compiled, ToolSpec

EXAMPLE = """\
name: send_text_message
type: function
description: Sends a text message to a recipient.
parameters:
  type: object
  properties:
    to: {type: string, description: The recipient's phone number}
    text: {type: string, description: What the message says}
  required: [to, text]
"""


class FunctionBlock(Block):
    name: str = ""
    description: str = ""
    parameters: Any = None
    # OpenAI's. Arguments are always checked.
    strict: bool = False


class FunctionKind(ToolKind):
    """A signature that the client runs. The turn pauses until the client posts the result."""

    name = "function"
    label = "Client function"
    summary = "A signature that your own code runs."
    icon = "code-bracket"
    example = EXAMPLE
    runs_in_client = True
    entry_keys = ("parameters", "strict")

    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        block = read_block(entry.get("function"), FunctionBlock, "function")
        if block.parameters and entry.get("parameters"):
            raise refuse("parameters", "Give the parameters once: here, or under `function`.")
        description = entry.get("description") or block.description
        command = Command(entry["name"], description, read_parameters(block.parameters or entry.get("parameters")))
        return Compiled(ToolSpec(command.name, self.name, description, commands=(command,)))

    def check(self, tool: ToolSpec) -> None:
        if any(command.approval == "teammate" for command in tool.commands):
            raise refuse("approval", "A client's function cannot wait for a teammate, since the client will have gone.")

    def start_command(self) -> Command:
        return Command("")

    def call(self, tool: ToolSpec, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
        return Result(outcome="failed", error=f"{command.name} is run by your own client, so Callboard cannot call it.")
