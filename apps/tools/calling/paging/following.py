"""Reads a list page by page, and joins the pages into one reply.

Each request is the command's own, with another position. So it has the first one's origin, route, fixed arguments
and credentials, and passes the guard as that did.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec
from django.conf import settings
from msgspec import structs

from apps.tools.calling.building.styles import escape
from apps.tools.calling.building.url import split_template
from apps.tools.calling.context import CallContext
from apps.tools.calling.paging.parameters import AUTO, find_controls, find_first, fold, get_schema, read_count
from apps.tools.calling.paging.reading import Move, Reading, describe_page, read_page
from apps.tools.calling.paging.signs import get_at, put_at
from apps.tools.calling.results import PageRequest, Result
from apps.tools.specs import Command

# Checks the arguments and makes one request.
Send = Callable[[Command, dict[str, Any]], Result]

# Larger pages are asked for where the schema allows them, up to this size. Smaller ones than the least are not.
BEST_SIZE, LEAST_SIZE = 100, 20
# How APIs answer for a page past the last.
PAST_THE_END = (404, 416)
NO_WAY = "The way to the next page is not known, or not allowed."
LOOP = "The API gave the same page again."
SHORT = "The API gave fewer rows than it said there are."


def read_whole_list(send: Send, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
    return _Walk(send, command, _go_to_start(command, arguments, context), context).run()


def _go_to_start(command: Command, arguments: dict[str, Any], context: CallContext) -> dict[str, Any]:
    controls, required = find_controls(command), command.parameters.get("required", ())
    arguments = dict(arguments)
    for name in set(controls.positions) - context.fixed:
        given = arguments.pop(name, None)
        if name in required:
            first = find_first(command, name)
            usual = int(name == controls.page and read_count(given) != 0)
            arguments[name] = (
                given if name not in (controls.page, controls.offset) else usual if first is None else first
            )
    if controls.positions and controls.size and controls.size not in context.fixed:
        given = read_count(arguments.get(controls.size)) or 0
        if most := read_count(get_schema(command, controls.size).get("maximum")):
            arguments[controls.size] = max(given, min(most, BEST_SIZE))
        elif given < LEAST_SIZE and controls.size not in required:
            arguments.pop(controls.size, None)
    return arguments


class _Walk:
    def __init__(self, send: Send, command: Command, arguments: dict[str, Any], context: CallContext) -> None:
        self.send, self.command, self.arguments, self.context = send, command, arguments, context
        self.deadline = time.monotonic() + settings.MAX_LIST_SECONDS
        self.max_pages = min((command.paging or AUTO).max_pages or settings.MAX_LIST_PAGES, settings.MAX_LIST_PAGES)
        self.requests: list[PageRequest] = []
        self.readings: list[Reading] = []
        self.rows: list[Any] = []
        self.moves: list[Move] = []
        self.size = 0
        self.seen_pages: set[bytes] = set()
        self.seen_rows: set[bytes] = set()

    def run(self) -> Result:
        result = self._request(self.command, self.arguments)
        if not (first := read_page(self.command, self.arguments, result)):
            return result
        self.size = len(msgspec.json.encode(result.value))
        self._add(first)
        reason = self._go_on(first)
        totals = [each.signs.total for each in self.readings if each.signs.total is not None]
        has_more = bool(reason) or first.is_later
        page = describe_page(len(self.rows), totals[-1] if totals else None, has_more, reason or SHORT)
        if first.is_later:
            page = replace(page, reason=NO_WAY)
        if len(self.requests) == 1:
            return replace(result, page=page)
        # The first page's headers would say that more follows.
        return replace(result, value=self._join(), page=page, page_requests=self.requests, headers={})

    def _go_on(self, first: Reading) -> str:
        """Why it ended before the list did. Empty if it did not."""
        # Unless something says that pages count from 1, page 1 is asked for: skipping it could lose rows unnoticed.
        first_number = self._find_start(first.controls.page, first.signs.number)
        first_offset = self._find_start(first.controls.offset, first.signs.offset)
        while True:
            last = self.readings[-1]
            said = last.says_more(len(self.rows), len(self.readings))
            if not (self._may_go_on(first, last) if said is None else said):
                return ""
            offset = first_offset + sum(len(each.rows) for each in self.readings)
            move = last.find_move(number=first_number + len(self.readings), offset=offset, fixed=self.context.fixed)
            # A cursor may lead past an empty page. Numbers would only count on for ever.
            if not last.rows and not (move and move.is_opaque and move not in self.moves):
                return SHORT if last.signs.has_next else ""
            is_likely = said or last is not first or first.looks_full
            if move is None or move in self.moves:
                return (LOOP if move else NO_WAY) if is_likely else ""
            if reason := self._find_bound():
                return reason
            self.moves.append(move)
            command, arguments = self._apply(move, first)
            result = self._request(command, arguments)
            if said is None and result.status_code in PAST_THE_END:
                return ""
            if not result.ok and time.monotonic() >= self.deadline:
                return self._find_bound()
            if not (result.ok and _has_shape(result.value, first)):
                return f"Page {len(self.readings) + 1} {'was not a list' if result.ok else 'failed'}."
            # With the first URL, since a link's part of this one is no static query.
            reading = Reading(self.command, arguments, replace(result, url=first.result.url), first.path)
            if reading.rows and _mark(reading.rows) in self.seen_pages:
                if first_number or move != Move({first.controls.page: 1}):
                    return LOOP if is_likely else ""
                first_number = 1
                continue
            self.size += len(msgspec.json.encode(result.value))
            if self.size > settings.MAX_LIST_BYTES:
                return f"A list is read up to {settings.MAX_LIST_BYTES:,} bytes."
            self._add(reading)

    def _find_start(self, name: str, echoed: int | None) -> int:
        said = ((self.command.paging or AUTO).first, read_count(self.arguments.get(name)), echoed)
        return next((number for number in said if number in (0, 1)), find_first(self.command, name)) or 0

    def _may_go_on(self, first: Reading, last: Reading) -> bool:
        """Where a reply gives no sign. With no size to go by, only a further request can tell."""
        if last is first:
            return first.looks_full or bool(first.rows and first.can_count and not (first.size or first.signs.size))
        return last.can_count and not first.shows_way and len(last.rows) >= len(first.rows)

    def _find_bound(self) -> str:
        if self.context.is_stopped():
            return "The turn was stopped."
        if len(self.requests) >= self.max_pages:
            return f"A list is read up to {self.max_pages} page{'s' * (self.max_pages != 1)}."
        if time.monotonic() >= self.deadline:
            return f"A list is read for up to {settings.MAX_LIST_SECONDS:g} seconds."
        return ""

    def _apply(self, move: Move, first: Reading) -> tuple[Command, dict[str, Any]]:
        command, arguments = self.command, self.arguments | move.arguments
        if move.query:
            # As static pairs, which win over the arguments of the same names.
            route, static = split_template(command.path)
            pairs = [static, *(f"{escape(name)}={text}" for name, text in move.query.items())]
            command = structs.replace(command, path=f"{route}?{'&'.join(filter(None, pairs))}")
        if "pageinfo" in map(fold, move.query):
            # Shopify's cursor holds the filters, and is refused beside them.
            kept = {*self.context.fixed, *command.parameters.get("required", ()), "fields"}
            arguments = {name: value for name, value in arguments.items() if name in kept}
        seconds = min(command.timeout_seconds or settings.CALL_TIMEOUT_SECONDS, self.deadline - time.monotonic())
        return structs.replace(
            command, timeout_seconds=seconds, follow_redirects=first.result.was_redirected
        ), arguments

    def _request(self, command: Command, arguments: dict[str, Any]) -> Result:
        result = self.send(command, arguments)
        request = PageRequest(result.url, result.request_body, result.status_code, 0, result.ms, result.error)
        self.requests.append(request)
        return result

    def _add(self, reading: Reading) -> None:
        """A row that moved on to the next page meanwhile is kept once. Rows without an id may well be alike."""
        marks = [msgspec.json.encode(row) if _has_id(row) else None for row in reading.rows]
        fresh = [row for row, mark in zip(reading.rows, marks, strict=True) if mark not in self.seen_rows]
        self.seen_rows.update(filter(None, marks))
        self.seen_pages.add(_mark(reading.rows))
        self.rows += fresh
        self.readings.append(reading)
        self.requests[-1] = replace(self.requests[-1], rows=len(fresh))

    def _join(self) -> Any:
        """The first page, with all the rows, and with what the last one says of what follows."""
        first, last = self.readings[0], self.readings[-1]
        value = put_at(first.result.value, first.path, self.rows)
        for path in first.signs.pointers:
            if get_at(value, path) is not None:
                value = put_at(value, path, get_at(last.result.value, path))
        count = (*first.path[:-1], "count")
        return put_at(value, count, len(self.rows)) if first.path and get_at(value, count) == len(first.rows) else value


def _has_shape(value: Any, first: Reading) -> bool:
    """Some APIs leave out a list that is empty, or the whole body."""
    rows = get_at(value, first.path)
    if rows is not None or value is None:
        return isinstance(rows, list | None)
    return isinstance(value, dict) and value.keys() <= first.result.value.keys() and value.get("ok") is not False


def _has_id(row: Any) -> bool:
    return isinstance(row, dict) and "id" in row


def _mark(rows: list[Any]) -> bytes:
    """The same for the same page, even if its rows hold something that changes, such as a signed link."""
    return msgspec.json.encode([row["id"] if _has_id(row) else row for row in rows])
