"""Turns and calls as a visitor sees them: no URL, result, fixed argument or tool error."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

import msgspec
from django.utils.text import Truncator, capfirst

from apps.sessions.models import Call, CallStatus, Turn

TURN_ERRORS = {
    "stopped": "Stopped.",
    "context_full": "That is more than I can read at once. Try a shorter message, or start a new chat.",
}
OTHER_TURN_ERROR = "Something went wrong, and I could not finish answering."
# "getHTTPOrder_2" is get, HTTP, Order, 2.
WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class PageFunction(msgspec.Struct):
    name: str
    arguments: dict[str, Any]


class Receipt(msgspec.Struct, omit_defaults=True):
    id: UUID
    title: str
    status: str
    is_write: bool
    # These two are for a write: what the visitor approves.
    summary: str = ""
    values: list[tuple[str, str]] = []
    function: PageFunction | None = None


class VisitorTurn(msgspec.Struct):
    id: UUID
    status: str
    message: str
    answer: str
    calls: list[Receipt]
    error: str
    feedback: str


def show_turn(turn: Turn) -> VisitorTurn:
    error = TURN_ERRORS.get(turn.error_code, OTHER_TURN_ERROR) if turn.error_code else ""
    receipts = [receipt for call in turn.call_list if (receipt := show_call(call))]
    return VisitorTurn(turn.id, turn.status, turn.message, turn.answer, receipts, error, turn.feedback)


def show_call(call: Call) -> Receipt | None:
    """Of what a script does on its own, the visitor hears only that it changed something."""
    if call.is_nested and not call.is_write:
        return None
    receipt = Receipt(call.id, _to_words(call.command), call.status, call.is_write)
    if call.is_write and not call.is_nested:
        receipt.values = [row for name, value in call.open_arguments.items() for row in _spell(_to_words(name), value)]
    if call.status == CallStatus.NEEDS_CONFIRMATION:
        receipt.summary = _summarise(call.description)
    if call.status == CallStatus.NEEDS_CLIENT_RESULT:
        receipt.function = PageFunction(call.command, call.arguments)
    return receipt


def _to_words(name: str) -> str:
    words = [word if word.isupper() else word.lower() for word in WORD_BREAK.split(name) if word]
    return capfirst(" ".join("ID" if word == "id" else word for word in words)) or name


def _summarise(description: str) -> str:
    """The first sentence. The rest is for the model, and one with an address in it is for developers."""
    sentence = re.split(r"(?<=\.)\s|\n", description.strip(), maxsplit=1)[0]
    return "" if re.search(r"://|(^|\s)/\w", sentence) else Truncator(sentence).chars(200)


def _spell(label: str, value: Any) -> Iterator[tuple[str, str]]:
    """A row for each plain value inside `value`, uncut, since the visitor approves exactly these."""
    if isinstance(value, dict) and value:
        for name, member in value.items():
            yield from _spell(f"{label}, {_to_words(name)}", member)
    elif isinstance(value, list) and value:
        for number, item in enumerate(value, 1):
            yield from _spell(f"{label} {number}" if len(value) > 1 else label, item)
    elif isinstance(value, bool):
        yield label, "Yes" if value else "No"
    else:
        yield label, "(empty)" if value in (None, "", [], {}) else str(value)
