"""Runs a background task as the one turn of its own session, so that it is traced and ended like any other."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db import transaction

from apps.core.database.outages import outlast_outage
from apps.core.errors import Refused
from apps.inference.answers.fitting import fit_reply
from apps.sessions.calls.long_results import load_result
from apps.sessions.calls.unattended import call_unattended
from apps.sessions.models import Execution
from apps.sessions.tasks.executions import find_task
from apps.sessions.tasks.outputs import PROMPT_DATA_BYTES, NextStep
from apps.sessions.tasks.states import claim_execution, reach_step
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.events import CallChanged, Event
from apps.sessions.turns.loop import finish_turn
from apps.sessions.turns.run import Run
from apps.tenants.scoping import in_workspace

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
    task = find_task(execution.session, execution.task)
    outputs: dict[int, Any] = {}
    for index, spec in enumerate(task.steps):
        step = NextStep(run, task, index, execution.input, outputs)
        outlast_outage(reach_step, execution, step.number)
        if not step.is_due():
            continue
        if spec.prompt:
            outputs[index] = step.answer_prompt()
        else:
            call = call_unattended(run, spec.command, step.fill_arguments(), by="task")
            yield CallChanged(call)
            if not call.ok:
                raise Refused("step_failed", f"Step {step.number}, {spec.command}: {call.error}")
            outputs[index] = load_result(call)
        if spec.stop:
            break
    last = outputs[max(outputs)] if outputs else None
    run.turn.answer = "" if last is None else fit_reply(last, OUTPUT_BYTES)
