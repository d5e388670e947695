"""Starts an agent's tasks in the background, and says how they stand."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID, uuid4, uuid5

import msgspec
from celery import current_app
from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet

from apps.agents.specs import TaskSpec
from apps.core.errors import Refused
from apps.core.schemas.validation import check_arguments
from apps.sessions.models import Channel, Execution, Session, Turn
from apps.sessions.starting import load_runtime

# A task acts for the visitor who started it, and can do no more than they can.
INHERITED = (
    *("workspace_id", "agent_id", "release_id", "deployment_id", "environment", "audience", "visitor_id"),
    *("time_zone", "metadata", "fixed_arguments", "sealed_secrets", "withheld", "key_name", "client"),
)


class ExecutionView(msgspec.Struct):
    id: int
    task: str
    session: UUID
    status: Annotated[str, msgspec.Meta(description="queued, running, completed or failed")] = "queued"
    output: str = ""
    error: str = ""


@transaction.atomic
def start_execution(*, session: Session, task: str, arguments: dict[str, Any], idempotency_key: str = "") -> Execution:
    if session.origin_id:
        raise Refused("nested_task", "A task cannot start another task.")
    arguments = check_arguments(find_task(session, task).input, arguments)
    # A retry arrives at the same id, which the database takes only once.
    own, is_new = Session.unscoped.get_or_create(
        pk=uuid5(session.pk, idempotency_key) if idempotency_key else uuid4(),
        defaults={"channel": Channel.TASK, "origin_id": session.pk} | {n: getattr(session, n) for n in INHERITED},
    )
    if not is_new:
        if (own.execution.task, own.execution.input) != (task, arguments):
            raise Refused("idempotency_key_reused", "That Idempotency-Key was used for another task.", status=409)
        return own.execution
    execution = Execution.unscoped.create(session=own, task=task, input=arguments)
    transaction.on_commit(lambda: queue_execution(execution.pk), robust=True)
    return execution


def queue_execution(execution_id: int) -> None:
    current_app.send_task("apps.sessions.jobs.execute", [execution_id])


def list_unstarted(*, queued_before: datetime) -> QuerySet[Execution]:
    return Execution.unscoped.filter(created_at__lt=queued_before, session__turns=None)


def find_task(session: Session, name: str) -> TaskSpec:
    tasks = {task.name: task for task in load_runtime(session).spec.tasks}
    if name not in tasks:
        raise Refused("unknown_task", f"There is no task named {name}. There are: {', '.join(tasks) or 'none'}.")
    return tasks[name]


def list_executions(session: Session) -> QuerySet[Execution]:
    """Those that this visitor started with this agent."""
    mine = Q(session__origin=session)
    if session.visitor_id:
        mine |= Q(session__visitor=session.visitor_id, session__agent=session.agent_id)
    turns = Prefetch("session__turns", Turn.unscoped.only("session", "status", "answer", "error"))
    return Execution.unscoped.filter(mine).select_related("session").prefetch_related(turns)


def describe_execution(execution: Execution) -> ExecutionView:
    outcome = next(((turn.status, turn.answer, turn.error) for turn in execution.session.turns.all()), ())
    return ExecutionView(execution.pk, execution.task, execution.session_id, *outcome)
