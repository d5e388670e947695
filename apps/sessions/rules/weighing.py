"""Has the model weigh a write against the constraints that no rule enforces, whichever strategy chose it."""

from typing import Any

from apps.inference.answers.phrases import say
from apps.inference.asking.constraints import find_broken_constraint
from apps.sessions.calls.states import refuse
from apps.sessions.models import Call
from apps.sessions.turns.history import find_language
from apps.sessions.turns.run import Run


def weigh_constraints(run: Run, call: Call, record: Any) -> None:
    """The visitor is not told the constraint, which was written for the model."""
    action, guidance = f"{call.command}. {call.description}", run.access.runtime.guidance
    with run.using_model() as model:
        broken = find_broken_constraint(model, guidance, action, call.open_arguments, record, run.stages)
    if broken:
        ruling = f"The model judged that it breaks the constraint “{broken}”"
        refuse(call, say("not_allowed", find_language(run.turn)), ruling=ruling)
