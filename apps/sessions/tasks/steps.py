"""Runs a task's steps as the one turn of its execution's session, so that it is traced and ended like any other."""

from collections.abc import Generator
from functools import partial
from typing import Any

from apps.agents.specs import StepSpec
from apps.core.concurrency.waiting import release_connection
from apps.core.errors import Refused
from apps.inference.answers.fitting import fit_reply
from apps.inference.answers.writing import complete
from apps.sessions.calls.sending import Caller
from apps.sessions.models import Execution, TurnStatus
from apps.sessions.tasks.executions import find_task
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.events import CallChanged, Event, wait_for_turn
from apps.sessions.turns.loop import run_turn
from apps.tools.calling.result_paths import search_path

PROMPT_DATA_BYTES = 6_000
OUTPUT_BYTES = 32_000


def run_execution(execution: Execution) -> None:
    """Does nothing the second time, so a message that the broker delivers twice repeats no write."""
    message = f"Task {execution.task}: {fit_reply(execution.input, PROMPT_DATA_BYTES)}"
    turn, is_new = accept_message(session=execution.session, message=message, idempotency_key="execution")
    if is_new:
        wait_for_turn(run_turn(turn, work=partial(_run_steps, execution)))


def _run_steps(execution: Execution, caller: Caller) -> Generator[Event, None, TurnStatus]:
    data: dict[str, Any] = {"input": execution.input, "steps": [], "last": None}
    for number, step in enumerate(find_task(execution.session, execution.task).steps, 1):
        if step.prompt:
            facts = fit_reply({"input": data["input"], "steps": data["steps"]}, PROMPT_DATA_BYTES, step.prompt)
            release_connection()
            output: Any = complete(caller.model, facts, instructions=step.prompt, stages=caller.stages)
        else:
            call = caller.call_unattended(step.command, _fill_arguments(step, data, number))
            yield CallChanged(call)
            if not call.ok:
                raise Refused("step_failed", f"Step {number}, {step.command}: {call.error}")
            output = call.result
        data["steps"].append(output)
        data["last"] = output
    caller.turn.answer = "" if data["last"] is None else fit_reply(data["last"], OUTPUT_BYTES)
    return TurnStatus.COMPLETED


def _fill_arguments(step: StepSpec, data: dict[str, Any], number: int) -> dict[str, Any]:
    try:
        return step.arguments | {name: search_path(path, data) for name, path in step.arguments_from.items()}
    except ValueError:
        raise Refused("step_failed", f"Step {number}: `arguments_from` does not fit the earlier results.") from None
