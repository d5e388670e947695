"""Refuses tasks that could not run as they are written."""

from collections import Counter

from apps.agents.releases.offers import Offer
from apps.agents.specs import StepSpec, TaskSpec
from apps.core.errors import Refused
from apps.core.names import NAME, NAME_RULE
from apps.core.schemas.validation import check_schema
from apps.tools.calling.result_paths import check_result_path
from apps.tools.kinds import KINDS

MAX_STEPS = 25


def check_tasks(tasks: tuple[TaskSpec, ...], offers: dict[str, Offer]) -> None:
    uses = Counter(task.name for task in tasks)
    for task in tasks:
        place = f"The task {task.name[:64]}"
        try:
            _require(NAME.fullmatch(task.name), f"{NAME_RULE} for its name.")
            _require(uses[task.name] == 1, "Two tasks have this name.")
            _require(1 <= len(task.steps) <= MAX_STEPS, f"A task has 1 to {MAX_STEPS} steps.")
            _require(task.input.get("type") == "object", "`input` is a JSON Schema with `type: object`.")
            check_schema(task.input)
            for number, step in enumerate(task.steps, 1):
                place = f"The task {task.name}, step {number}"
                _check_step(step, offers)
        except Refused as refusal:
            raise Refused("bad_task", f"{place}: {refusal.message}", field="tasks") from None


def _check_step(step: StepSpec, offers: dict[str, Offer]) -> None:
    _require(bool(step.command) != bool(step.prompt), "Give either `command` or `prompt`.")
    if step.prompt:
        return
    _require(step.command in offers, f"The agent has no command named {step.command}.")
    offer = offers[step.command]
    _require(
        not KINDS[offer.skill.tool.kind].runs_in_client, f"{step.command} is run by a client, and a task has none."
    )
    _require(
        not offer.command.needs_approval,
        f"{step.command} writes, and a task cannot wait for approval. Mark the command read-only or pre-approved.",
    )
    for name in (*step.arguments, *step.arguments_from):
        _require(name in offer.command.parameters["properties"], f"{step.command} has no argument named {name}.")
    for path in step.arguments_from.values():
        check_result_path(path)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise Refused("bad_task", message)
