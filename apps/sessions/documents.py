"""Texts that an agent can search: the team's, which all its visitors see, and each visitor's own."""

import math
import re
from collections import Counter
from functools import reduce
from operator import or_
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from apps.core.errors import Refused
from apps.core.saving import save_valid
from apps.sessions.models import Document, Session
from apps.tenants.audit import Actor, record_event

MAX_OWN_DOCUMENTS = 200
MAX_SEARCHED_WORDS = 12
MAX_SEARCHED_DOCUMENTS = 500
FOUND_PASSAGES = 4
# Whole sentences or lines, up to about a paragraph.
PASSAGE = re.compile(r"\S.{0,600}(?:[.!?。](?=\s|$)|\n|\Z)|\S.{0,600}", re.DOTALL)


def list_own(session: Session, *, is_agents: bool) -> QuerySet[Document]:
    """What this visitor saved. An anonymous visitor's documents last as long as the conversation."""
    return Document.unscoped.filter(**_owner_of(session, is_agents))


def list_visible(session: Session, *, is_agents: bool) -> QuerySet[Document]:
    own = list_own(session, is_agents=is_agents)
    return own | list_shared(session.agent_id) if is_agents and session.agent_id else own


def list_shared(agent_id: int) -> QuerySet[Document]:
    return Document.unscoped.filter(agent=agent_id, visitor=None, session=None)


def keep_for_visitor(session: Session, *, is_agents: bool, title: str, content: str) -> Document:
    """Even one saved among the agent's documents is this visitor's alone: nobody can alter what others see."""
    if list_own(session, is_agents=is_agents).count() >= MAX_OWN_DOCUMENTS:
        raise Refused("too_many_documents", f"A visitor can keep {MAX_OWN_DOCUMENTS} documents. Delete one first.")
    document = Document(title=title, content=content, **_owner_of(session, is_agents))
    save_valid(document)
    return document


@transaction.atomic
def save_document(*, document: Document, actor: Actor) -> Document:
    save_valid(document)
    record_event("document.saved", actor=actor, subject=document)
    return document


@transaction.atomic
def delete_document(*, document: Document, actor: Actor) -> None:
    record_event("document.deleted", actor=actor, subject=document)
    document.delete()


def search_documents(documents: QuerySet[Document], text: str) -> list[dict[str, Any]]:
    """The passages that share the most telling words with `text`, best first."""
    words = sorted(set(_stems(text)), key=lambda word: (-len(word), word))[:MAX_SEARCHED_WORDS]
    if not words:
        return []
    # SQLite's LIKE ignores case only in ASCII, so a word outside it cannot narrow the search.
    if all(word.isascii() for word in words):
        documents = documents.filter(reduce(or_, (Q(content__icontains=w) | Q(title__icontains=w) for w in words)))
    passages = [
        ({"id": pk, "title": title, "text": passage.strip()}, set(words).intersection(_stems(f"{title} {passage}")))
        for pk, title, content in documents.values_list("pk", "title", "content")[:MAX_SEARCHED_DOCUMENTS]
        for passage in PASSAGE.findall(content)
    ]
    uses = Counter(word for _, found in passages for word in found)
    passages.sort(key=lambda each: -sum(math.log(1 + len(passages) / uses[word]) for word in each[1]))
    return [passage for passage, found in passages[:FOUND_PASSAGES] if found]


def _stems(text: str) -> list[str]:
    # A word's start, so that "returns" finds "returned". Each Chinese or Japanese character counts as a word.
    return [
        word[:5] if word.isalpha() else word
        for word in re.findall(r"[\u3040-\u9fff]|[^\W_]+?(?=s?\b)", text.casefold())
    ]


def _owner_of(session: Session, is_agents: bool) -> dict[str, Any]:
    return {
        "workspace_id": session.workspace_id,
        "agent_id": session.agent_id if is_agents else None,
        "visitor_id": session.visitor_id,
        "session_id": None if session.visitor_id else session.origin_id or session.pk,
    }
