"""An agent as a plain value. An agent release is one `AgentSpec`, as JSON, with its tools inside."""

from typing import Any, Literal, get_args

import msgspec

from apps.tools.specs import Spec, ToolSpec

# From the least trusted to the most.
Audience = Literal["anonymous", "signed", "server"]
AUDIENCES = get_args(Audience)


class SkillSpec(Spec, frozen=True):
    name: str
    # Of the pinned tool release. A number or id would differ between installations.
    sha256: str
    # Only the commands that the skill may call.
    tool: ToolSpec
    # The least trusted visitor who may use it.
    audience: Audience
    # For each command, the arguments that only the workspace may supply.
    fixed_only: dict[str, list[str]] = {}


class StepSpec(Spec, frozen=True):
    """A command to run or a prompt to answer."""

    command: str = ""
    arguments: dict[str, Any] = {}
    # JMESPaths over {"input", "steps", "last"}: the task's input, and the outputs of the steps so far.
    arguments_from: dict[str, str] = {}
    prompt: str = ""


class TaskSpec(Spec, frozen=True):
    name: str
    steps: tuple[StepSpec, ...]
    description: str = ""
    input: dict[str, Any] = msgspec.field(default_factory=lambda: {"type": "object", "properties": {}})


class AgentSpec(Spec, frozen=True):
    name: str
    description: str = ""
    instructions: str = ""
    targets: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    # One of the workspace's hosted models, or "" for the installation's own.
    model: str = ""
    metadata: dict[str, Any] = {}
    skills: tuple[SkillSpec, ...] = ()
    tasks: tuple[TaskSpec, ...] = ()
    # Lets an answer hold values that neither the conversation nor a result does.
    general_knowledge: bool = False
