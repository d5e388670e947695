"""Runs system tools. Each operation starts from the session, so it can reach nobody else's."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import transaction

from apps.agents.releases.fixed_arguments import METADATA_KEY
from apps.core.errors import Refused
from apps.sessions.models import Call, Execution, Session
from apps.sessions.models.conversations import Described
from apps.sessions.tasks.executions import describe_execution, list_background_tasks, list_executions, start_execution
from apps.sessions.turns.presenting import to_json
from apps.sessions.turns.run import Run
from apps.sessions.visitors import documents
from apps.tools.calling.results import Result
from apps.tools.kinds.system import complete_arguments

MAX_METADATA_CHARACTERS = 32_000
MAX_LISTED = 50


def run_system_operation(run: Run, call: Call) -> Result:
    command = run.access.runtime.offers[call.command].command
    operation = OPERATIONS[command.options["operation"]]
    return Result(outcome="done", value=operation(run.turn.session, **complete_arguments(command, call.arguments)))


def _list_documents(is_agents: bool, session: Session) -> Any:
    return list(documents.list_visible(session, is_agents=is_agents).values("id", "title")[:MAX_LISTED])


def _search_documents(is_agents: bool, session: Session, text: str) -> Any:
    return documents.search_visible(session, is_agents=is_agents, text=text)


def _create_document(is_agents: bool, session: Session, title: str, content: str) -> Any:
    document = documents.keep_for_visitor(session, is_agents=is_agents, title=title, content=content)
    return {"id": document.pk, "title": document.title}


def _delete_document(is_agents: bool, session: Session, doc_id: int) -> Any:
    if not documents.list_own(session, is_agents=is_agents).filter(pk=doc_id).delete()[0]:
        raise Refused("unknown_document", f"This visitor has no document {doc_id} to delete.")
    return {"deleted": doc_id}


def _find_visitor(session: Session) -> Described:
    if session.visitor is None:
        raise Refused("anonymous", "The visitor is not signed in, so nothing is remembered about them.")
    return session.visitor


@transaction.atomic
def _add_metadata(row: Described, metadata: dict[str, Any]) -> Any:
    if METADATA_KEY in metadata:
        raise Refused("fixed_arguments", f"{METADATA_KEY} can be set only by the site.")
    row.refresh_from_db(fields=["metadata"], from_queryset=type(row).objects.select_for_update())
    if len(to_json(merged := row.metadata | metadata)) > MAX_METADATA_CHARACTERS:
        raise Refused("metadata_too_large", f"Metadata is limited to {MAX_METADATA_CHARACTERS:,} characters.")
    row.metadata = merged
    row.save(update_fields=["metadata"])
    return merged


def _list_tasks(session: Session) -> Any:
    return [{"name": t.name, "description": t.description, "input": t.input} for t in list_background_tasks(session)]


def _describe(execution: Execution) -> Any:
    view = describe_execution(execution)
    return {"id": view.id, "task": view.task, "status": view.status, "output": view.output, "error": view.error}


def _start_task(session: Session, task: str, input: dict[str, Any] | None = None) -> Any:
    return _describe(start_execution(session=session, task=task, arguments=input or {}))


def _get_execution(session: Session, execution_id: int) -> Any:
    if not (execution := list_executions(session).filter(pk=execution_id).first()):
        raise Refused("unknown_execution", f"This visitor has started no task with the id {execution_id}.")
    return _describe(execution)


DOCUMENT_OPERATIONS: dict[str, Callable[..., Any]] = {
    "list": _list_documents,
    "search": _search_documents,
    "create": _create_document,
    "delete": _delete_document,
}

OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        f"{resource}/doc/{name}": partial(operation, resource == "agent")
        for resource in ("user", "agent")
        for name, operation in DOCUMENT_OPERATIONS.items()
    },
    "user/get": lambda session: _find_visitor(session).metadata,
    "user/update": lambda session, metadata: _add_metadata(_find_visitor(session), metadata),
    "session/get": lambda session: session.metadata,
    "session/update": _add_metadata,
    "task/list": _list_tasks,
    "task/execution/create": _start_task,
    "task/execution/list": lambda session: [_describe(each) for each in list_executions(session)[:10]],
    "task/execution/get": _get_execution,
}
