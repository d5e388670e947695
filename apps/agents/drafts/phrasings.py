"""Has the model write example phrasings for a tool's commands, which the shortlist then learns from."""

import logging

from celery import current_app
from django.core.cache import cache
from django.db import transaction
from msgspec.structs import replace

from apps.agents.drafts.metering import get_budget, metering_model
from apps.core.errors import Refused
from apps.inference.answers.writing import generate_examples
from apps.inference.conversation import Function
from apps.inference.servers.hosted import find_model
from apps.tenants.audit import Actor, record_event
from apps.tenants.metering.allowances import admit
from apps.tools.editing.drafts import save_command
from apps.tools.models import Tool

WANTED = 5
COMMANDS_A_RUN = 100
RUN_SECONDS = 3600

logger = logging.getLogger(__name__)


def request_phrasings(*, tool: Tool, actor: Actor) -> int:
    """Queues the work, one run at a time for each workspace. Returns how many commands it is for."""
    find_model("")
    if not (count := len(_list_short_commands(tool))):
        raise Refused("enough_examples", f"Each command of {tool} that is on already has {WANTED} examples.")
    admit([get_budget(tool.workspace)])
    if not cache.add(_lock_name(tool), True, RUN_SECONDS):
        raise Refused("already_running", "Examples are already being written in this workspace.", status=409)
    record_event("tool.examples_requested", actor=actor, subject=tool)
    transaction.on_commit(lambda: current_app.send_task("apps.agents.jobs.write_phrasings", [tool.pk]), robust=True)
    return count


def add_phrasings(tool: Tool) -> None:
    try:
        for name in _list_short_commands(tool):
            for command in tool.read_draft([name]).commands:
                function = Function(name, command.description, command.parameters, command.examples)
                with metering_model(tool.workspace) as stages:
                    examples = generate_examples(find_model(""), function, WANTED, stages)
                _add_examples(tool, name, examples)
    except Refused as refusal:
        logger.warning("No more examples are written for tool %s: %s", tool.pk, refusal.message)
    finally:
        cache.delete(_lock_name(tool))


@transaction.atomic
def _add_examples(tool: Tool, name: str, examples: list[str]) -> None:
    # Read again under the lock, since someone may have edited the command while the model wrote.
    tool.lock()
    for command in tool.read_draft([name]).commands:
        filled = (*command.examples, *examples[: max(WANTED - len(command.examples), 0)])
        save_command(tool=tool, command=replace(command, examples=filled), name=name, actor=None)


def _list_short_commands(tool: Tool) -> list[str]:
    rows = tool.commands.filter(enabled=True).values_list("name", "examples")
    return [name for name, examples in rows if len(examples) < WANTED][:COMMANDS_A_RUN]


def _lock_name(tool: Tool) -> str:
    return f"phrasings:{tool.workspace_id}"
