"""The questions that the help pages did not answer."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Left

from apps.agents.models import Agent
from apps.sessions.models import Call, Channel, Document, Turn
from apps.sessions.models.calls import KNOWLEDGE_SKILL, Card
from apps.sessions.models.turns import QUESTION
from apps.sessions.reports.statistics import READ_QUESTIONS
from apps.sessions.visitors.documents import save_document
from apps.tenants.audit import Actor

GROUPED_QUESTIONS = 300


class Asked(NamedTuple):
    agent: str
    text: str
    call_id: UUID
    session_id: UUID
    asked_at: datetime


class Gap(NamedTuple):
    """Questions to one agent that ask the same, newest first."""

    asked: list[Asked]

    @property
    def wordings(self) -> list[Asked]:
        return list({each.text.casefold(): each for each in reversed(self.asked)}.values())[::-1]


def list_gaps(since: datetime, **session_filters: Any) -> list[Gap]:
    """Among the newest turns, the most often asked first. They are read from the turns, and go when those do."""
    newest = Turn.objects.filter(created_at__gte=since).order_by("-created_at").values("pk")[:READ_QUESTIONS]
    calls = Call.objects.filter(turn__in=newest, skill=KNOWLEDGE_SKILL, turn__messages__position=QUESTION)
    calls = calls.filter(**{f"turn__session__{name}": value for name, value in session_filters.items()})
    columns = ("turn__session__agent__name", Left(F("turn__messages__text"), 200), "pk", "turn__session", "created_at")
    rows = calls.exclude(turn__session__channel=Channel.CHECK).order_by("-created_at").values_list("card", *columns)
    unanswered = [Asked(*row) for card, *row in rows if Card(**card).is_gap][:GROUPED_QUESTIONS]
    gaps = []
    for _, group in groupby(sorted(unanswered, key=attrgetter("agent")), attrgetter("agent")):
        asked = list(group)
        # It loads an encoder, which a workspace without gaps is spared.
        alike = import_module("apps.knowledge.search.grouping").group_alike([each.text for each in asked])
        gaps += [Gap([asked[at] for at in places]) for places in alike]
    return sorted(gaps, key=lambda gap: -len(gap.asked))


@transaction.atomic
def answer_gap(*, agent: Agent, question: str, answer: str, call_ids: Sequence[UUID], actor: Actor) -> None:
    """Saves the answer as a document, and takes those questions off the list."""
    document = Document(workspace_id=agent.workspace_id, agent=agent, title=question, content=answer)
    save_document(document=document, actor=actor)
    searches = Call.objects.filter(pk__in=call_ids, skill=KNOWLEDGE_SKILL, turn__session__agent=agent)
    for call in searches.only("card"):
        card = msgspec.structs.replace(call.read_card(), is_gap=False)
        Call.objects.filter(pk=call.pk).update(card=msgspec.to_builtins(card))
