"""One visitor's conversations with an agent, and the news that waits for them there."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from django.utils import timezone

from apps.agents.models import Embed
from apps.sessions.models import Author, CallStatus, Channel, Message, Session
from apps.sessions.models.turns import FIRST_NOTICE

# How far back a visitor's conversations are listed, and searched for news.
LISTED_SESSIONS = 50


def list_own_sessions(session: Session) -> QuerySet[Session]:
    """This one, and the others that its visitor is known to have had in the same environment."""
    if session.visitor:
        return session.visitor.sessions.filter(environment=session.environment).exclude(channel=Channel.CHECK)
    return Session.objects.filter(**({"browser": session.browser} if session.browser else {"pk": session.pk}))


def list_visits(embed: Embed, visitor_id: str, browser: UUID | None) -> list[UUID]:
    """The newest conversations through this widget of a signed visitor, and the anonymous ones of this browser."""
    visits = Session.objects.filter(agent=embed.agent_id, environment=embed.environment, channel=Channel.WIDGET)
    owners = []
    if visitor_id:
        owners.append(Q(visitor__workspace=embed.workspace_id, visitor__external_id=visitor_id))
    if browser:
        owners.append(Q(browser=browser))
    return [pk for owner in owners for pk in visits.filter(owner).values_list("pk", flat=True)[:LISTED_SESSIONS]]


def list_openings(session_ids: Collection[UUID]) -> list[dict[str, Any]]:
    """The id, time and first words of those in which anything was said, newest first."""
    first = Message.objects.filter(session=OuterRef("pk"), author=Author.VISITOR).values(start=Left("text", 120))[:1]
    sessions = Session.objects.filter(pk__in=session_ids).values("id", at=F("created_at"), opening=Subquery(first))
    return [dict(session) for session in sessions if session["opening"]]


def list_notices(session_ids: Collection[UUID]) -> QuerySet[Message]:
    """The messages that tell what came of writes left with the team."""
    return Message.objects.filter(session__in=session_ids, position__gte=FIRST_NOTICE)


def mark_read(notices: QuerySet[Message]) -> None:
    notices.filter(read_at=None).update(read_at=timezone.now())


def is_waiting_for_team(session_ids: Collection[UUID]) -> bool:
    with_team = (CallStatus.NEEDS_TEAMMATE, CallStatus.SENDING)
    return Session.objects.filter(pk__in=session_ids, turns__calls__status__in=with_team).exists()
