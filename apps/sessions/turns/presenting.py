"""Messages, turns and calls as the workspace's own programs and people see them: as JSON, and as server-sent events."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, cast
from uuid import UUID

import msgspec
from django.http import StreamingHttpResponse

from apps.core.fields import write_json
from apps.core.pages import Page
from apps.sessions.calls.repeats import OtherCall, find_repeated
from apps.sessions.models import Author, Call, CallStatus, Decision, Message, Turn, TurnStatus
from apps.sessions.models.messages import Part
from apps.sessions.turns.events import CallChanged, Event, Started, Text
from apps.tools.calling.results import PageRequest


class MessageView(msgspec.Struct):
    id: int
    author: Author
    text: str
    parts: list[Part]
    turn: UUID | None
    created_at: datetime


class CallView(msgspec.Struct):
    id: UUID
    command: str
    arguments: dict[str, Any]
    method: str
    url: str
    status_code: int | None
    ok: bool
    result: Any
    ms: int
    status: CallStatus
    error: str
    description: str
    is_write: bool
    fixed_by: dict[str, str]
    expires_at: datetime | None
    is_whole: bool
    headers: dict[str, str]
    page: Page | None
    page_requests: list[PageRequest]
    decisions: list[Decision]
    repeats: OtherCall | None


class TurnError(msgspec.Struct):
    code: str
    message: str


class TurnView(msgspec.Struct):
    id: UUID
    status: TurnStatus
    answer: str
    calls: list[CallView]
    error: TurnError | None
    message: str
    ms: int
    created_at: datetime
    feedback: Literal["up", "down"] | None


_read_call = attrgetter(*CallView.__struct_fields__[:-5])


def present_message(message: Message) -> MessageView:
    author = Author(message.author)
    return MessageView(message.pk, author, message.text, message.parts, message.turn_id, message.created_at)


def present_call(call: Call) -> CallView:
    reply = call.headers or {}, call.read_page(), [PageRequest(**each) for each in call.page_requests or ()]
    return CallView(*_read_call(call), *reply, call.decision_list, find_repeated(call))  # type: ignore[call-arg]


def present_turn(turn: Turn) -> TurnView:
    return TurnView(
        id=turn.id,
        status=TurnStatus(turn.status),
        answer=turn.answer,
        calls=[present_call(call) for call in turn.call_list],
        error=TurnError(turn.error_code, turn.error) if turn.error_code else None,
        message=turn.message,
        ms=turn.ms,
        created_at=turn.created_at,
        feedback=cast(Any, turn.feedback or None),
    )


def to_json(value: Any) -> str:
    return write_json(msgspec.to_builtins(value))


def stream_events(
    events: Generator[Event, None, None],
    *,
    show_turn: Callable[[Turn], Any] = present_turn,
    show_call: Callable[[Call], Any] = present_call,
) -> StreamingHttpResponse:
    """Sends `started` and `ended` with the turn, `call` with a call, and `text` with a piece of the answer."""

    def write() -> Iterator[str]:
        with closing(events):
            for event in events:
                if isinstance(event, Text):
                    yield f'event: text\nid: {event.end}\ndata: {{"text":{write_json(event.text)}}}\n\n'
                elif isinstance(event, CallChanged):
                    yield f"event: call\ndata: {to_json(show_call(event.call))}\n\n"
                else:
                    name = "started" if isinstance(event, Started) else "ended"
                    yield f"event: {name}\ndata: {to_json(show_turn(event.turn))}\n\n"

    return stream_text(write())


def stream_text(chunks: Iterator[str]) -> StreamingHttpResponse:
    # X-Accel-Buffering keeps nginx from holding the events back.
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(chunks, content_type="text/event-stream", charset="utf-8", headers=headers)
