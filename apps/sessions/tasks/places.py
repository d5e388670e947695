"""Where a conversation's open tasks stand. The turn that last moved one holds that, so it goes when the turn does."""

from typing import Any
from uuid import UUID

import msgspec

from apps.sessions.models import Call, CallStatus, Turn
from apps.sessions.turns.history import REMEMBERED_TURNS


class Place(msgspec.Struct, omit_defaults=True):
    task: str
    # The message that started it.
    request: str
    input: dict[str, Any] = {}
    # The index of the step that it has reached, and that step's call if it has made one.
    step: int = 0
    call: UUID | None = None
    # By the index of their step. A result stays in its call.
    values: dict[int, Any] = {}
    calls: dict[int, UUID] = {}
    is_asked: bool = False


def read_places(turn: Turn) -> list[Place]:
    """The one in hand comes last. Before it are those that it interrupted."""
    if turn.places is not None:
        return _convert(turn.places)
    recent = Turn.objects.filter(session=turn.session_id, number__gte=turn.number - REMEMBERED_TURNS)
    rows = list(recent.exclude(pk=turn.pk).order_by("-number").values_list("pk", "error_code", "places"))
    lost: list[UUID] = []
    for pk, error_code, places in rows:
        if places is not None:
            return [] if lost and _may_have_written(lost) else _convert(places)
        if error_code:
            lost.append(pk)
    return []


def write_places(turn: Turn, places: list[Place]) -> None:
    turn.places = msgspec.to_builtins(places, str_keys=True)


def _convert(places: Any) -> list[Place]:
    return msgspec.convert(places, list[Place], str_keys=True)


def _may_have_written(turn_ids: list[UUID]) -> bool:
    """A turn whose process died kept no place, and going on from the one before would repeat its write."""
    statuses = Call.objects.filter(turn__in=turn_ids, is_write=True).values_list("status", flat=True)
    return not set(statuses) <= {CallStatus.FAILED, CallStatus.DECLINED, CallStatus.REFUSED}
