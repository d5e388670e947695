"""Finds the list in a reply, and what the reply says about the rest of that list."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from apps.tools.calling.paging.links import is_link, read_links
from apps.tools.calling.paging.parameters import SIZE, fold, read_count
from apps.tools.calling.replies import read_json
from apps.tools.calling.result_paths import search_path
from apps.tools.specs import Paging

Path = tuple[str, ...]

MAX_DEPTH = 4
MAX_MEMBERS = 200
PLAIN_PATH = re.compile(r'body(?:\.(?:[A-Za-z_]\w*|"[^"\\]+"))*')

# Each is matched against a whole name, as `fold` gives it.
ROWS = re.compile("data|items|results?|values?|records|rows|hits|entries|elements|content|edges|nodes|objects|list")
NOT_ROWS = re.compile("errors?|warnings?|links|included|includes|facets|aggregations|sort|schemas|columns|context")
ABOUT = re.compile(
    r"(?:response)?meta(?:data)?|pag(?:es?|er|ing|ination|einfo)|links|cursors?|(?:result)?info|total|next(?:page)?"
)
TOTAL = re.compile(
    r"total(?:(?:entry|item|result|record)?count|results|records|elements|entries|hits|size|rows)"
    r"|(?:odata|record)count|numfound|nbhits"
)
# On their own, these may as well be a sum of money or a quantity.
PERHAPS_TOTAL = re.compile("total(?:items|value)?")
PAGES = re.compile("totalpages|pagecount|(?:num|nb|numberof)?pages|lastpage")
MORE = re.compile("has(?:more|next)(?:page|pages|results|items)?|more(?:results|records|available)|istruncated")
LAST = re.compile("islast(?:page)?|lastpage")
NEXT = re.compile(
    r"(?:odata)?next(?:page|records)?(?:ur[il]|link|href|path|cursor|token|marker|offset|start|(?:starting)?after)?"
    r"|(?:end|after)cursor|continuation(?:token)?"
)
PERHAPS_NEXT = re.compile("cursor|after|marker|pagetoken|scrollid|bookmark")
NUMBER = re.compile("(?:current)?page(?:number|index)?|number")
OFFSET = re.compile("(?:current)?offset|skip|start(?:at|index)?")
HEADER = re.compile(r"x-(?:(?:pagination|paging|wp|ms)-)?(.+)|(.*total.*|next-.+|per-page|page)")
HEADER_KINDS = (TOTAL, PERHAPS_TOTAL, PAGES, MORE, NEXT, NUMBER, OFFSET, SIZE)


class Fact(NamedTuple):
    name: str
    value: Any
    # Where it is in the body. Empty for a header.
    path: Path = ()


@dataclass(slots=True)
class Signs:
    # Whether the reply marks itself as a page.
    is_paged: bool = False
    total: int | None = None
    pages: int | None = None
    # What it says in so many words.
    has_next: bool | None = None
    # Whether its place for the way to the next page is filled. None if it has no such place.
    has_way: bool | None = None
    link: str = ""
    # Cursors and numbers that lead on, by their names without "next".
    tokens: dict[str, Any] = field(default_factory=dict)
    # Its own number, offset and size.
    number: int | None = None
    offset: int | None = None
    size: int | None = None
    # The members of the body that say what follows.
    pointers: list[Path] = field(default_factory=list)


def find_rows(value: Any) -> Path | None:
    """The way to the list that a reply is about."""
    found = list(_list_lists(value, ()))

    def rank(each: tuple[Path, list[Any]]) -> tuple[bool, bool, int, int]:
        path, rows = each
        return (
            bool(path and ROWS.fullmatch(fold(path[-1]))),
            not rows or isinstance(rows[0], dict),
            len(rows),
            -len(path),
        )

    return max(found, key=rank)[0] if found else None


def read_path(expression: str) -> Path | None:
    """The names in a JMESPath such as `body.data.orders`. None for one that does more than name members."""
    if not PLAIN_PATH.fullmatch(expression):
        return None
    return tuple(name.strip('"') for name in re.findall(r'"[^"]+"|[^.]+', expression))[1:]


def get_at(value: Any, path: Path) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def put_at(value: Any, path: Path, member: Any) -> Any:
    return value | {path[0]: put_at(value[path[0]], path[1:], member)} if path else member


def is_paging_header(name: str) -> bool:
    folded = _fold_header(name)
    return name in ("content-range", "x-pagination") or bool(folded and any(k.fullmatch(folded) for k in HEADER_KINDS))


def read_signs(value: Any, headers: Mapping[str, str], path: Path, paging: Paging) -> Signs:
    facts = [fact for fact in (*_list_header_facts(headers), *_list_body_facts(value, path)) if _may_tell(fact.name)]
    signs = Signs()

    def find(kind: re.Pattern[str], shape: type = object) -> list[Fact]:
        return [fact for fact in facts if kind.fullmatch(fact.name) and isinstance(fact.value, shape)]

    def count(found: list[Fact]) -> int | None:
        return next((number for fact in found if (number := read_count(fact.value)) is not None), None)

    flags = [(fact, fact.value) for fact in find(MORE, bool)] + [(fact, not fact.value) for fact in find(LAST, bool)]
    ways = [fact for fact in find(NEXT) if fact.value is not True]
    signs.has_next = flags[0][1] if flags else None
    signs.link = next((fact.value for fact in ways if _is_link(fact)), "")
    signs.has_way = any(fact.value for fact in ways) if ways else None
    # Some APIs call their cursor an offset.
    opaque = [fact for fact in find(OFFSET, str) if fact.name == "offset" and read_count(fact.value) is None]
    perhaps_ways = [*find(PERHAPS_NEXT), *opaque]
    signs.pointers = [fact.path for fact in (*ways, *perhaps_ways, *(fact for fact, _ in flags)) if fact.path]
    for fact in ways or perhaps_ways:
        if fact.value and type(fact.value) in (str, int) and not _is_link(fact):
            signs.tokens.setdefault(fact.name.removeprefix("next"), fact.value)
    signs.number, signs.offset, signs.size = count(find(NUMBER)), count(find(OFFSET)), count(find(SIZE))
    signs.pages = count(find(PAGES))
    totals, perhaps_totals = find(TOTAL), find(PERHAPS_TOTAL)
    signs.total = count([*totals, *perhaps_totals])
    # Or it counts only this page.
    counted = count([fact for fact in facts if fact.name == "count"])
    if signs.total is None and counted and counted > len(get_at(value, path) or ()) and counted != signs.size:
        signs.total = counted

    # A record that happens to hold a list has an id of its own. Its `next` may be a date, and its `pages` a book's.
    is_record = isinstance(value, dict) and "id" in value
    has_place = signs.size is not None or signs.offset is not None or any(fact.name == "page" for fact in facts)
    signs.is_paged = bool(
        flags
        or any(not fact.path for fact in (*ways, *totals, *perhaps_totals))
        or any(fact.name != "next" or (not is_record and "?" in str(fact.value)) for fact in ways)
        or (not is_record and (totals or (signs.total is not None and (ways or has_place))))
        or (not is_record and has_place and signs.pages is not None)
    )
    _apply_corrections(signs, {"headers": dict(headers), "body": value}, paging)
    return signs


@lru_cache(maxsize=4096)
def _may_tell(name: str) -> bool:
    """Most of a reply's members say nothing about paging."""
    return name == "count" or any(kind.fullmatch(name) for kind in (*HEADER_KINDS, LAST, PERHAPS_NEXT))


def _is_link(fact: Fact) -> bool:
    is_named_so = isinstance(fact.value, str) and fact.name.endswith(("url", "uri", "link", "href", "path"))
    return bool(fact.value) and (is_named_so or is_link(fact.value))


def _apply_corrections(signs: Signs, reply: dict[str, Any], paging: Paging) -> None:
    def search(expression: str) -> Any:
        with suppress(ValueError):
            return search_path(expression, reply)

    if paging.total:
        signs.total = read_count(search(paging.total))
    if paging.next:
        way = search(paging.next)
        signs.link = way if is_link(way) else ""
        signs.tokens = {"": way} if way and type(way) in (str, int) and not signs.link else {}
        signs.has_next = signs.has_way = bool(way)
        signs.pointers += filter(None, [read_path(paging.next)])
    signs.is_paged |= bool(paging.style != "auto" or paging.next or paging.total)


def _list_lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict) and len(path) < MAX_DEPTH:
        for name, member in list(value.items())[:MAX_MEMBERS]:
            # `pages` may be the list itself.
            may_hold = isinstance(member, list) or (isinstance(member, dict) and not ABOUT.fullmatch(fold(name)))
            if may_hold and not NOT_ROWS.fullmatch(fold(name)):
                yield from _list_lists(member, (*path, name))


def _fold_header(name: str) -> str:
    return fold(found[1] or found[2]) if (found := HEADER.fullmatch(name)) else ""


def _list_header_facts(headers: Mapping[str, str]) -> Iterator[Fact]:
    if links := read_links(headers.get("link", "")):
        yield Fact("nextlink", links.get("next"))
    if span := re.fullmatch(r"(?!bytes)(?:\w+ )?(?:\d+-\d+|\*)/(\d+)", headers.get("content-range", "")):
        yield Fact("totalcount", span[1])
    if isinstance(summary := read_json(headers.get("x-pagination", "")), dict):
        yield from (Fact(fold(name), member) for name, member in summary.items())
    for name, text in headers.items():
        if is_paging_header(name):
            yield Fact(_fold_header(name), {"true": True, "false": False}.get(text.lower(), text))


def _list_body_facts(value: Any, path: Path) -> Iterator[Fact]:
    """Those beside the list come first, and then those further out."""
    for end in reversed(range(len(path))):
        yield from _list_members(get_at(value, path[:end]), path[:end], "")


def _list_members(holder: Any, path: Path, prefix: str) -> Iterator[Fact]:
    if not isinstance(holder, dict) or len(path) > 2 * MAX_DEPTH:
        return
    for name, member in list(holder.items())[:MAX_MEMBERS]:
        folded, here = fold(name), (*path, name)
        if isinstance(member, dict) and ABOUT.fullmatch(folded):
            # As `next.after` and `total.value`.
            yield from _list_members(member, here, "total" if folded == "total" else "next" * folded.startswith("next"))
        elif isinstance(member, list) and folded == "links":
            links = (link for link in member[:MAX_MEMBERS] if isinstance(link, dict) and link.get("rel") == "next")
            yield from (Fact("nextlink", link.get("href") or link.get("url"), here) for link in links)
        elif not isinstance(member, list | dict):
            yield Fact(prefix + folded, member, here)
