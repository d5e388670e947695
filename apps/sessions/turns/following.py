"""Reads a turn that another request runs, or ran, as the events that it gave."""

import time
from collections.abc import Generator
from uuid import UUID

from django.utils import timezone

from apps.core.concurrency.waiting import release_connection
from apps.core.database.outages import outlast_outage
from apps.core.database.statements import update_row
from apps.sessions.models import Turn, TurnStatus
from apps.sessions.turns.events import CallChanged, Ended, Event, Started, Text
from apps.sessions.turns.expiry import expire
from apps.sessions.turns.heartbeat import FOLLOWED_WITHIN

POLL_SECONDS = 0.25


def follow_turn(turn: Turn, *, offset: int = 0) -> Generator[Event, None, None]:
    """`offset` is how much of the answer the reader already has: the last `Text.end` it saw."""
    turn = outlast_outage(_catch_up, turn)
    yield Started(turn)
    seen: dict[UUID, str] = {}
    while True:
        for call in turn.call_list:
            if seen.get(call.pk) != call.status:
                seen[call.pk] = call.status
                yield CallChanged(call)
        if text := turn.answer[offset:]:
            offset = len(turn.answer)
            yield Text(text, offset)
        if turn.status != TurnStatus.RUNNING:
            yield Ended(turn)
            return
        try:
            turn = outlast_outage(_look_again, turn)
        except Turn.DoesNotExist:
            return


def _look_again(turn: Turn) -> Turn:
    if turn.followed_at is None or timezone.now() - turn.followed_at > FOLLOWED_WITHIN / 2:
        turn.followed_at = timezone.now()
        update_row(turn, ("followed_at",))
    release_connection()
    time.sleep(POLL_SECONDS)
    return _catch_up(turn)


def _catch_up(turn: Turn) -> Turn:
    # The status is read before the calls and messages, which are stored with it, so those are never the older.
    return expire(turn.session.turns.defer("stages").prefetch_related("calls", "messages").get(pk=turn.pk))
