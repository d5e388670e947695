"""The releases that visitors are on, or are one rollback away from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from apps.agents.models import Agent, AgentRelease, Deployment
from apps.agents.releases.runtime import Runtime, load_release
from apps.core.errors import Refused
from apps.sessions.calls.waits import list_waiting_for_team
from apps.sessions.models import Session, Turn

# A session of the API never closes, so it counts as open for this long after its last message.
OPEN_FOR = timedelta(days=1)
ROLES = {"release": "live in", "canary_release": "the canary in", "previous_release": "the rollback target of"}
MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Use:
    deployment: Deployment
    release: AgentRelease
    role: str

    def __str__(self) -> str:
        return f"{self.release} ({self.role} {self.deployment.environment})"

    @property
    def runtime(self) -> Runtime:
        return load_release(self.release)


def list_uses(agent: Agent | None = None) -> list[Use]:
    """One for each release and environment of `agent`, or of every agent. Production comes first."""
    rows = Deployment.objects.filter(agent=agent) if agent else Deployment.objects.all()
    deployments = {row.pk: row for row in rows.order_by("environment", "agent")}
    roles = {
        (row.pk, release_id): role
        for row in deployments.values()
        for field, role in reversed(ROLES.items())
        if (release_id := getattr(row, f"{field}_id"))
    }
    for sessions, path in _list_open():
        pairs = sessions.filter(**{f"{path}deployment__in": deployments, f"{path}release__isnull": False})
        for pair in pairs.values_list(f"{path}deployment", f"{path}release").order_by().distinct():
            roles.setdefault(pair, "with open conversations in")
    releases = AgentRelease.objects.defer("content", "note").in_bulk({release_id for _, release_id in roles})
    uses = [Use(deployments[pk], releases[release_id], role) for (pk, release_id), role in roles.items()]
    return sorted(uses, key=lambda use: (use.deployment.environment, use.release.name, -use.release.number))


def load_used_releases() -> list[Runtime]:
    """For `atomic_after`, ahead of asking what they need."""
    return [use.runtime for use in list_uses()]


def name_uses(uses: Iterable[object]) -> str:
    names = list(map(str, uses))
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else "")


def refuse_if_used(row: object, uses: Iterable[object], advice: str) -> None:
    if names := name_uses(uses):
        raise Refused("in_use", f"{row} is in use, so it cannot be deleted: {names}. {advice}", status=409)


def _list_open() -> list[tuple[QuerySet, str]]:
    """Rows that show a conversation to be open, each with the path from it to its session."""
    since = timezone.now() - OPEN_FOR
    return [
        (Session.objects.filter(created_at__gt=since, is_closed=False), ""),
        (Turn.objects.filter(created_at__gt=since, session__is_closed=False), "session__"),
        (list_waiting_for_team(), "turn__session__"),
    ]
