"""Texts that an agent can search: the team's, which all its visitors see, and each visitor's own."""

import re
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from apps.core.concurrency.caches import remember
from apps.core.concurrency.waiting import run_off_loop
from apps.core.database.saving import save_valid
from apps.core.embeddings.lexical import WordIndex
from apps.core.errors import Refused
from apps.sessions.models import Document, Session
from apps.tenants.audit import Actor, record_event

MAX_DOCUMENTS = 200
FOUND_PASSAGES = 4
# Whole sentences or lines, up to about a paragraph.
PASSAGE = re.compile(r"\S.{0,600}(?:[.!?。](?=\s|$)|\n|\Z)|\S.{0,600}", re.DOTALL)


def list_own(session: Session, *, is_agents: bool) -> QuerySet[Document]:
    """What this visitor saved. An anonymous visitor's documents last as long as the conversation."""
    return Document.objects.filter(**_owner_of(session, is_agents))


def list_visible(session: Session, *, is_agents: bool) -> QuerySet[Document]:
    own = list_own(session, is_agents=is_agents)
    return own | list_shared(session.agent_id) if is_agents and session.agent_id else own


def list_shared(agent_id: int) -> QuerySet[Document]:
    return Document.objects.filter(agent=agent_id, visitor=None, session=None)


def keep_for_visitor(session: Session, *, is_agents: bool, title: str, content: str) -> Document:
    """Even one saved among the agent's documents is this visitor's alone: nobody can alter what others see."""
    _check_room(list_own(session, is_agents=is_agents))
    document = Document(title=title, content=content, **_owner_of(session, is_agents))
    save_valid(document)
    return document


@transaction.atomic
def save_document(*, document: Document, actor: Actor) -> Document:
    _check_room(list_shared(document.agent_id or 0).exclude(pk=document.pk))
    save_valid(document)
    record_event("document.saved", actor=actor, subject=document)
    return document


@transaction.atomic
def delete_document(*, document: Document, actor: Actor) -> None:
    record_event("document.deleted", actor=actor, subject=document)
    document.delete()


def search_documents(documents: QuerySet[Document], text: str) -> list[dict[str, Any]]:
    """The passages that share the most telling words with `text`, best first."""
    passages, index = run_off_loop(_index_passages, tuple(documents.values_list("pk", "title", "content")))
    scores = index.score(text) if index else ()
    best = sorted(range(len(scores)), key=lambda row: -scores[row])[:FOUND_PASSAGES]
    return [passages[row] for row in best if scores[row] > 0]


@remember(lambda indexed, documents: 12 * sum(len(content) for _, _, content in documents))
def _index_passages(documents: tuple[tuple[int, str, str], ...]) -> tuple[list[dict[str, Any]], WordIndex | None]:
    passages = [
        {"id": pk, "title": title, "text": passage.strip()}
        for pk, title, content in documents
        for passage in PASSAGE.findall(content)
    ]
    return passages, WordIndex([f"{each['title']} {each['text']}" for each in passages]) if passages else None


def _check_room(others: QuerySet[Document]) -> None:
    if others.count() >= MAX_DOCUMENTS:
        raise Refused("too_many_documents", f"There is room for {MAX_DOCUMENTS} documents. Delete one first.")


def _owner_of(session: Session, is_agents: bool) -> dict[str, Any]:
    return {
        "workspace_id": session.workspace_id,
        "agent_id": session.agent_id if is_agents else None,
        "visitor_id": session.visitor_id,
        "session_id": None if session.visitor_id else session.origin_id or session.pk,
    }
