"""Reads server-sent events, as the HTML standard defines them."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class ServerEvent(NamedTuple):
    name: str
    data: bytes


def is_event_stream(content_type: str) -> bool:
    return content_type.lower().startswith("text/event-stream")


def read_events(chunks: Iterable[bytes]) -> Iterator[ServerEvent]:
    """Gives each event as soon as it is whole. One that the stream breaks off in is dropped."""
    reader = EventReader()
    for chunk in chunks:
        yield from reader.feed(chunk)


class EventReader:
    """For a caller that is handed its chunks, such as an asynchronous one. They may be cut anywhere."""

    __slots__ = ("_data", "_follows_cr", "_is_first_line", "_name", "_unfinished_line")

    def __init__(self) -> None:
        self._unfinished_line = bytearray()
        self._follows_cr, self._is_first_line = False, True
        self._name, self._data = "", list[bytes]()

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        events = []
        for line in self._split_lines(chunk):
            if not line:
                if self._data:
                    events.append(ServerEvent(self._name or "message", b"\n".join(self._data)))
                self._name, self._data = "", []
                continue
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
            elif field == b"event":
                self._name = value.removeprefix(b" ").decode(errors="replace")
        return events

    def _split_lines(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        # A CR ends its line at once, since more may be long in coming. An LF after it is then no line of its own.
        lines = (chunk.removeprefix(b"\n") if self._follows_cr else chunk).splitlines()
        self._follows_cr = chunk.endswith(b"\r")
        rest = b"" if chunk.endswith((b"\r", b"\n")) else lines.pop()
        if lines and self._unfinished_line:
            lines[0] = bytes(self._unfinished_line) + lines[0]
            self._unfinished_line.clear()
        if lines and self._is_first_line:
            lines[0], self._is_first_line = lines[0].removeprefix(BOM_UTF8), False
        self._unfinished_line += rest
        return lines
