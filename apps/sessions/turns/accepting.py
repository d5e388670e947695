"""Takes what a visitor sends. A turn that comes back as the caller's to run goes to `run_turn`."""

from django.conf import settings

from apps.core.concurrency.repeats import check_idempotency_key
from apps.core.database.statements import fetch_rows, get_stored_id, update_row
from apps.core.errors import Refused
from apps.core.fields import storable
from apps.sessions.models import Session, Turn, TurnStatus
from apps.sessions.models.turns import FINISHED
from apps.sessions.starting import find_session
from apps.sessions.turns.expiry import expire
from apps.sessions.turns.states import begin

LAST_TURN = "SELECT number, status FROM chat_turn WHERE session_id = %s ORDER BY number DESC LIMIT 1"


def accept_message(*, session: Session, message: str, idempotency_key: str = "") -> tuple[Turn, bool]:
    """Stores the message. Returns its turn, and False if the key has been seen and the turn is not to run again."""
    message = storable(message)
    _check_message(message, idempotency_key)
    if turn := _find_repeat(session, message, idempotency_key):
        return turn, False
    [(number, status)] = fetch_rows(LAST_TURN, get_stored_id(session)) or [(0, FINISHED[0])]
    last = None if status in FINISHED else session.turns.filter(number=number).first()
    if not (last and expire(last).status == TurnStatus.RUNNING):
        turn = Turn(
            workspace_id=session.workspace_id, session=session, number=number + 1, idempotency_key=idempotency_key
        )
        if begin(turn, message, paused=last if last and last.is_paused else None):
            return turn, True
    # Another request got there first. If that was this same message, its turn is the answer.
    if repeat := _find_repeat(session, message, idempotency_key):
        return repeat, False
    # Or it deleted the conversation, which this refuses.
    find_session(session.workspace_id, session.pk)
    raise Refused("turn_running", "The last message is still being answered. Wait for its answer.", status=409)


def rate_turn(turn: Turn, feedback: str) -> None:
    """`feedback` is "up", "down", or "" to take it back."""
    turn.feedback = feedback
    update_row(turn, ("feedback",))


def _check_message(message: str, idempotency_key: str) -> None:
    if not message.strip():
        raise Refused("empty_message", "The message is empty.", field="message")
    if len(message) > settings.MAX_MESSAGE_CHARACTERS:
        text = f"The message is over the limit of {settings.MAX_MESSAGE_CHARACTERS:,} characters."
        raise Refused("message_too_long", text, field="message")
    check_idempotency_key(idempotency_key)


def _find_repeat(session: Session, message: str, idempotency_key: str) -> Turn | None:
    turn = session.turns.filter(idempotency_key=idempotency_key).first() if idempotency_key else None
    if turn and turn.message != message:
        raise Refused("idempotency_key_reused", "That Idempotency-Key was used for another message.", status=409)
    return turn
