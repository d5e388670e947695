"""What a turn reports while it runs. Each interface shows these in its own way."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.core.fields import storable
from apps.sessions.models import Call, Turn


@dataclass(frozen=True, slots=True)
class Started:
    turn: Turn


@dataclass(frozen=True, slots=True)
class CallChanged:
    call: Call


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    # The answer's length with this piece. A stream resumes from it.
    end: int


@dataclass(frozen=True, slots=True)
class Ended:
    """The turn is stored, and is completed, failed, or waiting for the visitor or the client."""

    turn: Turn


Event = Started | CallChanged | Text | Ended


def add_text(turn: Turn, text: str) -> Text:
    turn.answer += (text := storable(text))
    return Text(text, len(turn.answer))


def wait_for_turn(events: Iterable[Event]) -> Turn:
    """Lets the events pass, and gives the turn as it ended."""
    return [event.turn for event in events if isinstance(event, Started | Ended)][-1]
