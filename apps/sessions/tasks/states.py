"""An execution's state machine: queued -> running -> completed or failed. Nothing else sets its status or step."""

from apps.core.database.statements import update_row
from apps.sessions.models import Execution, ExecutionStatus, Turn, TurnStatus

ENDS: dict[str, str] = {TurnStatus.COMPLETED: ExecutionStatus.COMPLETED, TurnStatus.FAILED: ExecutionStatus.FAILED}


def claim_execution(execution: Execution) -> bool:
    """True only once, so that a job which the broker delivers twice repeats no write."""
    execution.status = ExecutionStatus.RUNNING
    return update_row(execution, ("status",), status=ExecutionStatus.QUEUED)


def reach_step(execution: Execution, number: int) -> None:
    execution.step = number
    update_row(execution, ("step",))


def end_execution(turn: Turn) -> None:
    """It ends as its turn does, in the same transaction."""
    if turn.status in ENDS and (execution := getattr(turn, "execution", None)):
        execution.status = ENDS[turn.status]
        update_row(execution, ("status",))
