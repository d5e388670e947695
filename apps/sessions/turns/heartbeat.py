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
from django.utils import timezone

from apps.core.database.statements import update_row
from apps.core.outbound import Cancellation
from apps.sessions.models import Turn, TurnStatus
from apps.sessions.turns.expiry import DEAD_AFTER
from apps.sessions.turns.states import store_answer_so_far

BEAT = timedelta(seconds=1)
MARK_ALIVE_EVERY = DEAD_AFTER / 6
FOLLOWED_WITHIN = timedelta(seconds=10)

logger = logging.getLogger(__name__)

_turns: dict[UUID, Turn] = {}
_is_beating = threading.Lock()


@contextmanager
def keep_alive(turn: Turn) -> Iterator[None]:
    """While inside, `turn.is_stop_requested` and `turn.followed_at` follow the database."""
    # Made now, or two threads could each make their own.
    turn.cancellation = Cancellation()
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


def request_stop(turn: Turn) -> None:
    """The process that runs the turn notices within a second or two. A call under way is left to finish."""
    turn.is_stop_requested = True
    if update_row(turn, ("is_stop_requested",), status=TurnStatus.RUNNING) and (running := _turns.get(turn.pk)):
        stop_here(running)


def is_stop_requested(turn_id: UUID) -> bool:
    """Also for a side process, which has only the database to go by."""
    if turn := _turns.get(turn_id):
        return turn.is_stop_requested
    return Turn.objects.filter(pk=turn_id, status=TurnStatus.RUNNING, is_stop_requested=True).exists()


def stop_here(turn: Turn) -> None:
    """For a turn that this process is running."""
    turn.is_stop_requested = True
    turn.cancellation.cancel()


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
    # Of every workspace, in two queries however many there are.
    rows = Turn.unscoped.filter(pk__in=turns).order_by()
    rows.filter(status=TurnStatus.RUNNING, alive_at__lt=now - MARK_ALIVE_EVERY).update(alive_at=now)
    asked = {row[0]: row[1:] for row in rows.values_list("pk", "is_stop_requested", "followed_at")}
    for pk, turn in turns.items():
        # One that has been deleted has nothing left to answer.
        is_to_stop, turn.followed_at = asked.get(pk, (True, None))
        if is_to_stop:
            stop_here(turn)
        elif turn.followed_at and now - turn.followed_at < FOLLOWED_WITHIN:
            store_answer_so_far(turn)
