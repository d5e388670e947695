"""Carries one JSON-RPC message to an MCP server, and reads its answer from JSON or from an event stream."""

import time
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from mcp_types import METHOD_NOT_FOUND

from apps.core import outbound
from apps.core.concurrency.waiting import give_way
from apps.core.formats.event_streams import is_event_stream, read_events
from apps.tools.auth.credentials import authenticate, mask_credentials
from apps.tools.calling.building import Proof, build_request
from apps.tools.calling.context import CallContext, Room
from apps.tools.calling.replies import read_json
from apps.tools.specs import Command, ToolSpec

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    # Empty if the server gave no answer in JSON-RPC.
    message: Message = field(default_factory=dict)
    size: int = 0

    @property
    def error(self) -> dict[str, Any]:
        return error if isinstance(error := self.message.get("error"), dict) else {}


class Envelope(msgspec.Struct):
    """Of a message that is too long to parse here. Its result stays bytes."""

    id: str | int | None
    result: msgspec.Raw


class Transport:
    def __init__(self, tool: ToolSpec, context: CallContext, timeout_seconds: float) -> None:
        self.tool, self.context = tool, context
        self.deadline = time.monotonic() + timeout_seconds
        self._proofs: list[Proof] = []

    def show(self, message: Message, headers: Mapping[str, str]) -> outbound.Request:
        """The request as a trace shows it."""
        return self._build(message, headers, mask_credentials(self.tool, Command("")))

    def post(self, message: Message, headers: Mapping[str, str]) -> Reply:
        """Sends it again only if the server turned it away unread. Raises `outbound.Failed`."""
        for is_retry in (False, True):
            rejected = self._proofs if is_retry else []
            try:
                self._proofs = authenticate(self.tool, Command(""), self.context, self.deadline, rejected=rejected)
            except outbound.Failed as failure:
                failure.never_left = True
                raise
            if is_retry and self._proofs == rejected:
                break
            request = self._build(message, headers, self._proofs)
            reply = self._exchange(request, message, headers)
            if url := _find_other_spelling(request.url, reply):
                reply = self._exchange(replace(request, url=url), message, headers)
            if reply.status != 401:
                break
        return reply

    def end_session(self, headers: Mapping[str, str]) -> None:
        request = replace(self._build(None, headers, self._proofs), method="DELETE")
        with suppress(outbound.Failed):
            outbound.send(request, timeout_seconds=2, follow_redirects=False)

    def _build(self, message: Message | None, headers: Mapping[str, str], proofs: list[Proof]) -> outbound.Request:
        headers = {**self.tool.options.get("headers", {}), **headers, "Accept": "application/json, text/event-stream"}
        path = self.tool.options.get("path", "")
        command = Command("", method="POST", path=path, headers=dict(headers), static_body=message)
        return build_request(self.tool, command, {}, proofs)

    def _exchange(self, request: outbound.Request, message: Message, headers: Mapping[str, str]) -> Reply:
        with outbound.stream(request, timeout_seconds=self.deadline - time.monotonic()) as stream:
            reply = Reply(stream.status, stream.headers)
            for received, size in _read_messages(stream, self.context.room):
                if "method" not in received and received.get("id") in (message.get("id"), None):
                    return replace(reply, message=received, size=size)
                if "method" in received and "id" in received:
                    self._answer(received, headers)
        return reply

    def _answer(self, request: Message, headers: Mapping[str, str]) -> None:
        """An older server may make requests of its own, and wait for their answers before it gives its result."""
        refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Callboard only calls tools."}}
        answer = {"jsonrpc": "2.0", "id": request["id"], **({"result": {}} if request["method"] == "ping" else refusal)}
        with suppress(outbound.Failed):
            seconds_left = max(self.deadline - time.monotonic(), 0.001)
            outbound.send(
                self._build(answer, headers, self._proofs), timeout_seconds=seconds_left, follow_redirects=False
            )


def _find_other_spelling(url: str, reply: Reply) -> str:
    """Many servers redirect to their URL with or without a closing slash. No other redirect is followed."""
    route, mark, query = url.partition("?")
    other = route.removesuffix("/") if route.endswith("/") else f"{route}/"
    location = reply.headers.get("location", "").partition("?")[0]
    is_meant = location in (other, other.removeprefix(outbound.origin_of(url)))
    return other + mark + query if reply.status in (307, 308) and is_meant else ""


def _read_messages(stream: outbound.Stream, room: Room | None) -> Iterator[tuple[Message, int]]:
    is_events = is_event_stream(stream.headers.get("content-type", ""))
    for data in (event.data for event in read_events(stream.chunks)) if is_events else [b"".join(stream.chunks)]:
        give_way()
        if room and len(data) > room.size:
            with suppress(msgspec.DecodeError, RecursionError):
                envelope = msgspec.json.decode(data.removeprefix(BOM_UTF8), type=Envelope)
                yield {"id": envelope.id, "result": bytes(envelope.result)}, len(data)
        elif isinstance(message := read_json(data.decode("utf-8-sig", errors="replace")), dict):
            yield message, len(data)
