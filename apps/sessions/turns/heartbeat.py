"""Tells other processes that this one's slow turns are alive, and hears what they ask of them.

A turn that ends within a second costs no query here.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import connections
from django.db.models import Q
from django.utils import timezone

from apps.sessions.models import Turn, TurnStatus
from apps.sessions.turns.ending import DEAD_AFTER

BEAT = timedelta(seconds=1)
MARK_ALIVE_EVERY = DEAD_AFTER / 6
FOLLOWED_WITHIN = timedelta(seconds=10)

logger = logging.getLogger(__name__)

_turns: dict[UUID, Turn] = {}
_is_beating = threading.Lock()


@contextmanager
def keep_alive(turn: Turn) -> Iterator[None]:
    """While inside, `turn.is_stop_requested` and `turn.followed_at` follow the database."""
    _turns[turn.pk] = turn
    # Started on first use, since a thread does not survive the fork that makes a worker.
    if not _is_beating.locked() and _is_beating.acquire(blocking=False):
        threading.Thread(target=_beat_forever, name="turn heartbeat", daemon=True).start()
    try:
        yield
    finally:
        # An approval may already have taken the turn up again.
        if _turns.get(turn.pk) is turn:
            del _turns[turn.pk]


def _beat_forever() -> None:
    while True:
        time.sleep(BEAT.total_seconds())
        now = timezone.now()
        if slow := {turn.pk: turn for turn in list(_turns.values()) if now - turn.alive_at > BEAT}:
            try:
                _beat(slow)
            except Exception:
                # Without this thread, every slow turn of the process would be taken for dead.
                logger.warning("Could not mark running turns as alive.", exc_info=True)
            finally:
                connections.close_all()


def _beat(turns: dict[UUID, Turn]) -> None:
    now = timezone.now()
    running = Turn.unscoped.filter(status=TurnStatus.RUNNING)
    running.filter(pk__in=turns, alive_at__lt=now - MARK_ALIVE_EVERY).update(alive_at=now)
    asked = running.filter(Q(is_stop_requested=True) | Q(followed_at__gt=now - FOLLOWED_WITHIN), pk__in=turns)
    for pk, is_stop_requested, followed_at in asked.values_list("pk", "is_stop_requested", "followed_at"):
        turns[pk].is_stop_requested, turns[pk].followed_at = is_stop_requested, followed_at
        running.filter(pk=pk).update(answer=turns[pk].answer)
