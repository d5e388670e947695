"""Starts an agent's tasks in the background, and says how they stand."""

from typing import Annotated, Any
from uuid import UUID, uuid4, uuid5

import msgspec
from celery import current_app
from django.db import transaction
from django.db.models import Q, QuerySet

from apps.agents.specs import TaskSpec
from apps.core.errors import Refused
from apps.core.schemas.validation import check_arguments
from apps.sessions.models import Channel, Execution, ExecutionStatus, Session, Visitor
from apps.sessions.starting import load_runtime
from apps.sessions.turns.limits import admit_task

# A task acts for the visitor who started it, and can do no more than they can.
INHERITED = (
    *("workspace_id", "agent_id", "release_id", "deployment_id", "environment", "audience", "visitor_id"),
    *("time_zone", "metadata", "fixed_arguments", "sealed_secrets", "withheld", "claims", "key_name", "client"),
)
VISITOR_QUEUED_TASKS = 20


class ExecutionView(msgspec.Struct):
    id: int
    task: str
    session: UUID
    status: ExecutionStatus
    step: Annotated[int, msgspec.Meta(description="The step that it has reached, counted from 1.")]
    output: str
    error: str


def start_execution(*, session: Session, task: str, arguments: dict[str, Any], idempotency_key: str = "") -> Execution:
    if session.origin_id:
        raise Refused("nested_task", "A task cannot start another task.")
    arguments = check_arguments(find_task(session, task).input, arguments)
    # A retry arrives at the same id, which the database takes only once.
    own_id = uuid5(session.pk, idempotency_key) if idempotency_key else uuid4()
    if not (idempotency_key and Session.objects.filter(pk=own_id).exists()):
        _check_room(session)
        admit_task(session)
    return _store_execution(session, own_id, task, arguments)


def _check_room(session: Session) -> None:
    """A rate alone would let the queue grow without end while the tasks are slower than that."""
    queued = Execution.objects.filter(status=ExecutionStatus.QUEUED)
    queues = [("This workspace has", queued, session.workspace.quotas.queued_tasks)]
    if session.visitor_id or session.client:
        own = Q(session__visitor=session.visitor_id) if session.visitor_id else Q(session__client=session.client)
        queues.append(("You have", queued.filter(own), VISITOR_QUEUED_TASKS))
    for whose, rows, most in queues:
        if rows.count() >= most:
            message = f"{whose} reached the limit of {most:,} tasks waiting to run. Try again shortly."
            raise Refused("limit_reached", message, status=429, retry_after_seconds=10)


@transaction.atomic
def _store_execution(session: Session, own_id: UUID, task: str, arguments: dict[str, Any]) -> Execution:
    # In the order in which erasure locks them, so that it takes this execution too or comes first.
    list(Visitor.objects.select_for_update(no_key=True).filter(pk=session.visitor_id or 0).values_list("pk"))
    if not Session.objects.select_for_update(no_key=True).filter(pk=session.pk).values_list("pk"):
        raise Refused("unknown_session", "There is no such conversation.", status=404)
    own, is_new = Session.objects.get_or_create(
        pk=own_id,
        defaults={"channel": Channel.TASK, "origin_id": session.pk} | {n: getattr(session, n) for n in INHERITED},
    )
    if not is_new:
        if (own.execution.task, own.execution.input) != (task, arguments):
            raise Refused("idempotency_key_reused", "That Idempotency-Key was used for another task.", status=409)
        return own.execution
    execution = Execution.objects.create(session=own, task=task, input=arguments)
    transaction.on_commit(lambda: queue_execution(execution.pk), robust=True)
    return execution


def queue_execution(execution_id: int) -> None:
    current_app.send_task("apps.sessions.jobs.execute", [execution_id])


def list_background_tasks(session: Session) -> list[TaskSpec]:
    return [task for task in load_runtime(session).spec.tasks if not task.in_conversation]


def find_task(session: Session, name: str) -> TaskSpec:
    if name in load_runtime(session).conversation_tasks:
        raise Refused("unknown_task", f"{name} runs in the conversation, where a visitor's request starts it.")
    tasks = {task.name: task for task in list_background_tasks(session)}
    if name not in tasks:
        raise Refused("unknown_task", f"There is no task named {name}. There are: {', '.join(tasks) or 'none'}.")
    return tasks[name]


def list_executions(session: Session) -> QuerySet[Execution]:
    """Those that this visitor started with this agent."""
    mine = Q(origin=session)
    if session.visitor_id:
        mine |= Q(visitor=session.visitor_id, agent=session.agent_id)
    executions = Execution.objects.filter(session__in=Session.objects.filter(mine).values("pk"))
    return executions.select_related("turn").defer("input", "turn__stages").prefetch_related("turn__messages")


def describe_execution(execution: Execution) -> ExecutionView:
    output, error = (execution.turn.answer, execution.turn.error) if execution.turn else ("", "")
    status = ExecutionStatus(execution.status)
    return ExecutionView(execution.pk, execution.task, execution.session_id, status, execution.step, output, error)
