"""Counts turns and calls. What is in the past is counted once and kept, so a page reads only what is new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.core.cache import cache
from django.db.models import CharField, Count, F, Q, QuerySet, Sum, Value
from django.db.models.functions import Cast, Left
from django.utils import timezone

from apps.agents.models import Deployment
from apps.sessions.models import Call, CallStatus, Channel, Session, Turn, TurnStatus
from apps.tenants.models import Workspace

KEPT_DAYS = 90
# By then a turn has ended, or its approval has expired.
SETTLED_AFTER = timedelta(minutes=20)
COUNTED_AT_ONCE = 25_000
COMPARED_SESSIONS = 5_000
READ_QUESTIONS = 5_000

TURN_SUMS = {
    "count": Count("*"),
    "failures": Count("status", filter=Q(status=TurnStatus.FAILED)),
    "total_ms": Sum("ms", default=0),
    "tokens": Sum(F("prompt_tokens") + F("completion_tokens"), default=0),
}
CALL_SUMS = TURN_SUMS | {
    "failures": Count("status", filter=Q(status__in=(CallStatus.FAILED, CallStatus.UNKNOWN))),
    "tokens": Sum(F("turn__prompt_tokens") + F("turn__completion_tokens"), default=0),
}
REQUESTED_CALLS = Call.unscoped.exclude(status=CallStatus.DECLINED)


@dataclass(frozen=True, slots=True)
class Totals:
    """Of turns or of calls. A call's tokens are those of the turn that made it."""

    count: int = 0
    failures: int = 0
    total_ms: int = 0
    tokens: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.count + other.count,
            self.failures + other.failures,
            self.total_ms + other.total_ms,
            self.tokens + other.tokens,
        )

    @property
    def failure_percent(self) -> float:
        return 100 * self.failures / (self.count or 1)

    @property
    def mean_ms(self) -> int:
        return round(self.total_ms / (self.count or 1))

    @property
    def mean_tokens(self) -> int:
        return round(self.tokens / (self.count or 1))


class Group(NamedTuple):
    day: date
    agent_id: int
    # None for the draft.
    release: int | None
    environment: str
    # Empty where the totals are of turns.
    command: str


class Question(NamedTuple):
    text: str
    times: int
    session_id: UUID
    asked_at: datetime


def tally(workspace: Workspace) -> tuple[dict[Group, Totals], datetime | None]:
    """The last `KEPT_DAYS`. With too many new turns to count at once, also how far it got; ask again for more."""
    now = timezone.now()
    # The time is in the key because an id can come round again.
    key = f"tally:{workspace.pk}:{workspace.created_at.timestamp()}"
    earliest = now - timedelta(days=KEPT_DAYS)
    counted_to, kept = cache.get(key, (earliest, {}))
    times = Turn.unscoped.filter(workspace=workspace, created_at__gte=counted_to).order_by("created_at")
    edge = times.values_list("created_at", flat=True)[COUNTED_AT_ONCE:].first()
    # Just past the edge, so that each round gets on however many turns share one moment.
    until = edge + timedelta(microseconds=1) if edge else max(counted_to, now - SETTLED_AFTER)
    kept = _add(kept, _count(workspace, counted_to, until))
    kept = {group: totals for group, totals in kept.items() if group.day >= earliest.date()}
    cache.set(key, (until, kept), timeout=None)
    return (kept, until) if edge else (_add(kept, _count(workspace, until, now)), None)


def regroup(totals: Mapping[Group, Totals], by: Callable[[Group], Hashable]) -> dict[Any, Totals]:
    merged: dict[Any, Totals] = defaultdict(Totals)
    for group, each in totals.items():
        merged[by(group)] += each
    return dict(merged)


def compare_canary(deployment: Deployment) -> list[dict[str, Any]]:
    """The deployed release and then the canary, over the newest conversations since the canary began."""
    since = Session.unscoped.filter(agent=deployment.agent_id, created_at__gte=deployment.canary_since)
    newest = since.filter(environment=deployment.environment).order_by("-created_at")[:COMPARED_SESSIONS]
    sessions: Counter[int | None] = Counter(newest.values_list("release", flat=True))
    ids = newest.values("pk")
    turns = _sum(Turn.unscoped.filter(session__in=ids), TURN_SUMS, "session__release")
    calls = _sum(REQUESTED_CALLS.filter(turn__session__in=ids), CALL_SUMS, "turn__session__release")
    return [
        {"sessions": sessions[pk], "turns": turns.get((pk,), Totals()), "calls": calls.get((pk,), Totals())}
        for pk in (deployment.release_id, deployment.canary_release_id)
    ]


def list_unanswered(workspace: Workspace, since: datetime, **session_filters: Any) -> list[Question]:
    """Messages among the newest that led to no call, the most often asked first."""
    newest = Turn.unscoped.filter(workspace=workspace, created_at__gte=since).order_by("-created_at")
    turns = Turn.unscoped.filter(pk__in=newest.values("pk")[:READ_QUESTIONS], status=TurnStatus.COMPLETED, rounds=0)
    turns = turns.filter(session__agent__isnull=False, **{f"session__{k}": v for k, v in session_filters.items()})
    rows = turns.exclude(session__channel=Channel.CHECK).order_by("-created_at")
    questions: dict[str, Question] = {}
    for text, session_id, asked_at in rows.values_list(Left("message", 300), "session", "created_at"):
        words = " ".join(text.casefold().split()).strip(" ?!.")
        known = questions.get(words, Question(text, 0, session_id, asked_at))
        questions[words] = known._replace(times=known.times + 1)
    return sorted(questions.values(), key=lambda question: -question.times)


def _count(workspace: Workspace, start: datetime, end: datetime) -> dict[Group, Totals]:
    turns = Turn.unscoped.filter(workspace=workspace, created_at__gte=start, created_at__lt=end)
    turns = turns.exclude(session__channel=Channel.CHECK).filter(session__agent__isnull=False)
    about = ("session__agent", "session__release__number", "session__environment")
    calls = REQUESTED_CALLS.filter(turn__in=turns)
    sums = _sum(turns, TURN_SUMS, _day("created_at"), *about, Value(""))
    sums |= _sum(calls, CALL_SUMS, _day("turn__created_at"), *(f"turn__{name}" for name in about), "command")
    return {Group(date.fromisoformat(day), *rest): totals for (day, *rest), totals in sums.items()}


def _day(column: str) -> Left:
    # Connections are in UTC. On SQLite, TruncDate would call Python once for each row.
    return Left(Cast(column, CharField()), 10)


def _sum(rows: QuerySet, sums: Mapping[str, Any], *by: Any) -> dict[tuple, Totals]:
    found = rows.order_by().values_list(*by).annotate(**sums)
    return {row[: len(by)]: Totals(*row[len(by) :]) for row in found}


def _add(first: dict[Group, Totals], second: dict[Group, Totals]) -> dict[Group, Totals]:
    return first | {group: totals + first.get(group, Totals()) for group, totals in second.items()}
