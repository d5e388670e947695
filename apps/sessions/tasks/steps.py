"""Runs a task's steps as the one turn of its execution's session, so that it is traced and ended like any other."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db import transaction

from apps.agents.specs import StepSpec
from apps.core.database.outages import outlast_outage
from apps.core.errors import Refused
from apps.inference.answers.fitting import fit_reply
from apps.inference.answers.writing import complete
from apps.sessions.calls.long_results import load_result
from apps.sessions.calls.unattended import call_unattended
from apps.sessions.models import Execution
from apps.sessions.tasks.executions import find_task
from apps.sessions.tasks.states import claim_execution, reach_step
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.events import CallChanged, Event
from apps.sessions.turns.loop import finish_turn
from apps.sessions.turns.run import Run
from apps.tenants.scoping import in_workspace
from apps.tools.calling.result_paths import search_path

PROMPT_DATA_BYTES = 6_000
OUTPUT_BYTES = 32_000

logger = logging.getLogger(__name__)


def run_execution(execution: Execution) -> None:
    """Does nothing the second time. One that a limit holds back stays queued, for the sweep to try again."""
    message = f"Task {execution.task}: {fit_reply(execution.input, PROMPT_DATA_BYTES)}"
    with in_workspace(execution.workspace_id):
        try:
            with transaction.atomic():
                if not claim_execution(execution):
                    return
                turn, _ = accept_message(session=execution.session, message=message)
                execution.turn = turn
                execution.save(update_fields=["turn"])
        except Refused as refusal:
            logger.info("Execution %s stays queued: %s", execution.pk, refusal.message)
            return
    finish_turn(turn, work=partial(_run_steps, execution))


def _run_steps(execution: Execution, run: Run) -> Iterator[Event]:
    data: dict[str, Any] = {"input": execution.input, "steps": [], "last": None}
    for number, step in enumerate(find_task(execution.session, execution.task).steps, 1):
        outlast_outage(reach_step, execution, number)
        if step.prompt:
            facts = fit_reply({"input": data["input"], "steps": data["steps"]}, PROMPT_DATA_BYTES, step.prompt)
            with run.using_model() as model:
                output: Any = complete(model, facts, instructions=step.prompt, stages=run.stages)
        else:
            call = call_unattended(run, step.command, _fill_arguments(step, data, number))
            yield CallChanged(call)
            if not call.ok:
                raise Refused("step_failed", f"Step {number}, {step.command}: {call.error}")
            output = load_result(call)
        data["steps"].append(output)
        data["last"] = output
    run.turn.answer = "" if data["last"] is None else fit_reply(data["last"], OUTPUT_BYTES)


def _fill_arguments(step: StepSpec, data: dict[str, Any], number: int) -> dict[str, Any]:
    try:
        return step.arguments | {name: search_path(path, data) for name, path in step.arguments_from.items()}
    except ValueError:
        raise Refused("step_failed", f"Step {number}: `arguments_from` does not fit the earlier results.") from None
