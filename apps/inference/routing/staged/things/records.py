"""Reads an API's reply as records and tables of plain values, and tells which fields a question is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from apps.core.embeddings.words import STOP_WORDS, spell_out
from apps.inference.answers.fitting import GAP
from apps.inference.conversation import WRAPPERS

Record = dict[str, Any]

MAX_DEPTH = 3
MAX_FIELDS = 120
STEM_LETTERS = 5
# A record with no more fields says what there is, and little about it.
BARE_FIELDS = 3
# Most other codes are standard ones, such as a country's, which follow from a name.
IDENTIFIER = re.compile(
    r"\b(?:ids?|iid|[ug]uid|gid|sid|pk|sku|pnr|locator|index|ref|reference)$|"
    r"\b(?<!phone )(?<!mobile )(?:number|(?<=\w )(?<!house )n[or])$|"
    r"(?:^|\b(?:booking|reservation|confirmation|order|ticket|plan|product|item|course|class|room|service) )codes?$"
)
LABEL = re.compile(r"\b(?:name|title|login|username|label|subject|summary|model)$")
TELLING = re.compile(
    r"\b(?:status|state|total|price|amount|cost|balance|date|body|text|content|message|description|remaining|stock)\b"
)
TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d)[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?")
CLOCK = re.compile(r"\d\d:\d\d(?::\d\d)?")
# A time, a day or both, as they are shown.
MOMENT = re.compile(r"\d\d:\d\d(?::\d\d)?|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?")
HOUSEKEEPING = re.compile(r"\b(?:created|updated|modified)(?: (?:at|on))?$")
LINK = re.compile(r"\w+://|git@")
# Where a record has one of these beside its `id`, that is what people and routes know it by.
PUBLIC_IDS = ("number", "iid")
LINK_WORDS = re.compile(r"link|url|downl|websi|track")
EMPTY: tuple[Any, ...] = (None, "", [], {})


@dataclass(slots=True)
class Reading:
    """A reply's own plain fields, and its lists of records by their keys."""

    record: Record = field(default_factory=dict)
    tables: dict[str, list[Record]] = field(default_factory=dict)
    # It is a list, or wraps one, even if that is empty.
    is_list: bool = False

    def list_values(self, name: str) -> list[Any]:
        """The column of that name, or else the list of plain values that the reply is."""
        column = [row[name] for rows in self.tables.values() for row in rows if row.get(name) is not None]
        return column or self.plain_list

    @property
    def plain_list(self) -> list[Any]:
        lists = [each for each in self.record.values() if isinstance(each, list)]
        is_bare = self.is_list and not self.tables and len(self.record) <= BARE_FIELDS + 1
        return lists[0] if is_bare and len(lists) == 1 else []


def read_reply(value: Any) -> Reading:
    if isinstance(value, dict) and not any(map(is_identifier, map(str, value))):
        value = next((value[name] for name in WRAPPERS if isinstance(value.get(name), dict | list)), value)
    members = list(value.values()) if isinstance(value, dict) and not any(map(is_identifier, map(str, value))) else []
    reading = Reading(is_list=any(isinstance(each, list) for each in (value, *members)))
    if _is_table(value):
        reading.tables["rows"] = _read_rows(value)
    elif isinstance(value, dict):
        reading.record = dict(_flatten(value, "", reading.tables))
    elif value not in EMPTY:
        reading.record = {"": value}
    return reading


def flatten(record: dict[str, Any]) -> Record:
    return dict(_flatten(record, "", None))


def list_stems(text: str) -> set[str]:
    return {stem(word) for word in re.findall(r"\d+|[^\W\d]+", spell_out(text)) if word not in STOP_WORDS}


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """The same for "booking", "booked" and "books", and for "shipped" and "ship"."""
    if word.isdigit():
        return word
    root = re.sub(r"(?<=\w{3})(?:ings?|ed|es|s|e)$", "", re.sub("ie[sd]$", "y", word.lower()))
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", root)[:STEM_LETTERS]


@lru_cache(maxsize=4096)
def is_identifier(name: str) -> bool:
    return bool(IDENTIFIER.search(spell_out(name)))


def is_label(name: str) -> bool:
    return bool(LABEL.search(spell_out(name)))


def rate_field(name: str, values: list[Any], asked: set[str]) -> float:
    """How much a field is worth its room, given the stems of the question. Zero for one that is never shown."""
    words = spell_out(name)
    is_asked, is_own = bool(list_stems(name) & asked), "." not in name
    if isinstance(values[0], str) and (LINK.match(values[0]) or words.endswith(" url")):
        is_wanted = is_asked or re.search(r"^(html |web )?(url|link)$", words)
        return 5.0 if is_wanted and any(map(LINK_WORDS.fullmatch, asked)) else 0.0
    if HOUSEKEEPING.search(words) and not (
        is_asked or asked & list_stems("when date last latest newest recent oldest")
    ):
        return 0.0
    is_name = is_label(name) and isinstance(values[0], str | list) and not TIMESTAMP.fullmatch(str(values[0]))
    score = 1 + 5 * is_asked + (6 if is_own else 1) * (is_identifier(name) or is_name)
    score += 2 * bool(TELLING.search(words)) + any(list_stems(str(value)[:200]) & asked for value in values[:20])
    # Switches that are off, and counts of nothing, are most of some APIs' replies.
    return score - 0.8 * (not any(values)) - 0.4 * isinstance(values[0], bool) - 0.2 * name.count(".")


def _is_table(value: Any) -> bool:
    rows = list(value.values()) if isinstance(value, dict) and len(value) > 1 else value
    if not (isinstance(rows, list) and rows and all(map(_is_row, rows[:20])) and isinstance(rows[0], dict)):
        return False
    # An object is a table if it is keyed by its rows' ids.
    return isinstance(value, list) or all(isinstance(row, dict) and row.keys() == rows[0].keys() for row in rows[:20])


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and bool(GAP.fullmatch(value)))


def _read_rows(value: Any) -> list[Record]:
    rows = [{"key": key} | row for key, row in value.items()] if isinstance(value, dict) else value
    return [flatten(row) for row in rows if isinstance(row, dict)]


def _flatten(record: Record, path: str, tables: dict[str, list[Record]] | None) -> Iterator[tuple[str, Any]]:
    """Without `tables`, as within a row, a list of records is given as their names."""
    for key, value in list(record.items())[:MAX_FIELDS]:
        name = f"{path}{key}"
        if key == "id" and any(other in record for other in PUBLIC_IDS):
            continue
        if value in EMPTY:
            # That an order has no tracking number is an answer too.
            yield name, None
        elif _is_table(value):
            rows = _read_rows(value)
            labels = [_find_label(row) for row in rows]
            is_wrapped = not (path or _find_label(record))
            if tables is not None and (is_wrapped or not _is_mention(rows[0])):
                tables[name] = rows
            elif any(labels):
                yield name, [label for label in labels if label]
        elif not isinstance(value, dict):
            yield name, value
        elif _is_mention(value):
            yield name, _find_label(value)
        elif path.count(".") < MAX_DEPTH:
            yield from _flatten(value, f"{name}.", tables)


def _is_mention(record: Record) -> bool:
    """Whether it is another resource, with a link of its own, that the reply only refers to."""
    return bool(_find_label(record)) and any(isinstance(value, str) and LINK.match(value) for value in record.values())


def _find_label(record: Record) -> Any:
    return next((value for key, value in record.items() if is_label(key) and isinstance(value, str) and value), None)
