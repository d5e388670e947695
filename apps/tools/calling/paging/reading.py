"""One page of a list: its rows, whether more follow, and how to ask for them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl

from apps.core.pages import Page
from apps.tools.calling.building.url import split_template
from apps.tools.calling.paging.links import Query
from apps.tools.calling.paging.parameters import (
    AUTO,
    SIZE,
    can_be_followed,
    find_controls,
    find_first,
    fold,
    get_schema,
    get_wire_name,
    is_about_time,
    read_count,
)
from apps.tools.calling.paging.signs import Path, find_rows, get_at, read_path, read_signs
from apps.tools.calling.results import Result
from apps.tools.specs import Command

# Cursors that are the id of the last row.
AFTER_ID = frozenset({"startingafter", "after", "afterid", "sinceid", "since"})
# An API that gives fewer rows than were asked for may have a ceiling, but hardly one below this.
LEAST_CEILING = 20


@dataclass(frozen=True, slots=True)
class Move:
    """What a request for another page has that the first one had not."""

    arguments: dict[str, Any] = field(default_factory=dict)
    # From a link, as it is to be sent.
    query: dict[str, str] = field(default_factory=dict)

    @property
    def is_opaque(self) -> bool:
        return any(read_count(value) is None for value in (self.arguments | self.query).values())


class Reading:
    def __init__(self, command: Command, arguments: dict[str, Any], result: Result, path: Path) -> None:
        self.command, self.arguments, self.result, self.path = command, arguments, result, path
        self.paging, self.controls = command.paging or AUTO, find_controls(command)
        self.rows: list[Any] = get_at(result.value, path) or []
        self.signs = read_signs(result.value, result.headers, path, self.paging)
        if self.signs.tokens and not self.controls.cursor and self.paging.style == "auto":
            self.controls = replace(self.controls, cursor=self._find_namesake())

    @property
    def page(self) -> Page:
        """For a page that was read alone."""
        has_more = self.is_later or self.says_more(len(self.rows), 1)
        return describe_page(len(self.rows), self.signs.total, self.looks_full if has_more is None else has_more)

    @property
    def is_later(self) -> bool:
        """Whether there are pages before it."""
        controls, signs = self.controls, self.signs
        for name, usual in ((controls.page, 1), (controls.offset, 0), (controls.cursor, 0), (controls.backward, 0)):
            given, first = self.arguments.get(name), find_first(self.command, name) if name else None
            if given and ((number := read_count(given)) is None or number > (usual if first is None else first)):
                return True
        return signs.pages is not None and (signs.number or 0) > 1

    @property
    def size(self) -> int | None:
        """How many rows were asked for."""
        name, query = self.controls.size, parse_qsl(split_template(self.result.url)[1])
        static = (value for key, value in query if SIZE.fullmatch(fold(key)))
        said = (self.arguments.get(name), *static, get_schema(self.command, name).get("default"))
        return next(filter(None, map(read_count, said)), None)

    @property
    def looks_full(self) -> bool:
        """The last resort, where a reply gives no sign at all."""
        count, size = len(self.rows), self.signs.size or self.size
        if size and count >= size:
            return True
        # An API with cursors leaves out the last one.
        if self.signs.size or not count or not self.can_count:
            return False
        is_round = count % 5 == 0 or (count > 4 and count % 4 == 0)
        return is_round and (not size or count >= LEAST_CEILING)

    @property
    def can_count(self) -> bool:
        """Whether the way to the next page can be worked out from this one's rows."""
        return bool(self.controls.page or self.controls.offset or self._find_last_id())

    @property
    def shows_way(self) -> bool:
        return bool(self.signs.has_way or self._find_token())

    def says_more(self, rows: int, pages: int) -> bool | None:
        """Whether the list goes on after so many rows and pages. None if the reply does not say."""
        signs = self.signs
        if signs.has_next is not None:
            return signs.has_next
        if self.shows_way or signs.has_way is not None:
            return self.shows_way
        if signs.total is not None and signs.total >= len(self.rows):
            return rows < signs.total
        return None if signs.pages is None else pages < signs.pages

    def find_move(self, *, number: int, offset: int, fixed: Collection[str]) -> Move | None:
        """To the next page, which has this number and offset."""
        controls = self.controls
        if any(name in fixed for name in controls.positions):
            return None
        if self.paging.style in ("auto", "link"):
            if query := Query(self.command, self.result.url, fixed).pick(self.signs.link):
                return Move(query=query)
            if self.paging.style == "link":
                return None
        ways = [self._find_token(), {controls.page: number}, {controls.offset: offset}, self._find_last_id()]
        return next((Move(way) for way in ways if way and "" not in way and way.keys().isdisjoint(fixed)), None)

    def _find_namesake(self) -> str:
        """An argument such as `after` is known for a cursor when a reply gives a value under that name."""
        for name in self.command.parameters.get("properties", ()) if can_be_followed(self.command) else ():
            token = self.signs.tokens.get(fold(get_wire_name(self.command, name)))
            is_new = token not in (None, self.arguments.get(name)) and name not in self.controls.positions
            if is_new and not is_about_time(get_schema(self.command, name)):
                return name
        return ""

    def _find_token(self) -> dict[str, Any]:
        controls, tokens = self.controls, self.signs.tokens
        if not (tokens and controls.positions):
            return {}
        for name in controls.positions:
            if name != controls.backward and (token := tokens.get(fold(get_wire_name(self.command, name)))):
                return {name: token}
        # A bare `next` is whatever the command takes.
        name = controls.cursor or (controls.page or controls.offset if "" in tokens else "")
        return {name: next(iter(tokens.values()))} if name else {}

    def _find_last_id(self) -> dict[str, Any]:
        name, last = self.controls.cursor, self.rows[-1] if self.rows else None
        if fold(get_wire_name(self.command, name)) in AFTER_ID and isinstance(last, dict) and "id" in last:
            return {name: last["id"]}
        return {}


def read_page(command: Command, arguments: dict[str, Any], result: Result) -> Reading | None:
    """None for a reply that is no paged list."""
    paging = command.paging or AUTO
    if not result.ok or paging.style == "off":
        return None
    path = read_path(paging.rows) if paging.rows else find_rows(result.value)
    if path is None or not isinstance(get_at(result.value, path), list):
        return None
    reading = Reading(command, arguments, result, path)
    is_capped = not command.is_write and reading.size == len(reading.rows)
    return reading if reading.signs.is_paged or reading.controls.positions or is_capped else None


def describe_page(rows: int, total: int | None, has_more: bool, reason: str = "") -> Page:
    """A total above the rows means that some are missing, whatever else was said."""
    if total is not None and total > rows:
        return Page(rows, total, True, reason)
    return Page(rows, None, True, reason) if has_more else Page(rows, rows, False)


def recount(page: Page | None, before: Any, after: Any) -> Page | None:
    """Where a reply filter has dropped rows, the API's counts are not those of what is left."""
    if page is None or after is before or (path := find_rows(after)) is None:
        return page
    rows = len(get_at(after, path))
    return page if rows == page.rows else Page(rows, None, page.has_more, page.reason)
