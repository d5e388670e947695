"""What an answer may state: the values that were said or returned, and what can be worked out from them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import combinations
from typing import Any

from benchmarks.conversations.judging.languages import (
    Language,
    compile_words,
    detect_language,
    fold,
    is_asking,
    split_sentences,
)
from benchmarks.conversations.judging.values import Day, is_same_day, read_number_words, read_values, squeeze
from benchmarks.conversations.transcripts import Exchange

ID_KEY = re.compile(r"(.*_)?(id|number|index|offset|limit)")
# The most nights, people or items that a price is multiplied by, and the most days that a date is moved by.
SMALL = 31


class Grounds:
    def __init__(self, language: Language, today: date) -> None:
        self.language, self.today = language, today
        self.links: set[str] = set()
        self.days: set[Day] = {(today.year, today.month, today.day)}
        self.times: set[int] = set()
        # Ids and phone numbers, squeezed.
        self.ids: set[str] = set()
        self.numbers: set[float] = {0, 1}
        # The numbers that it makes sense to add up, unlike ids; and those of them that the visitor said.
        self.quantities: set[float] = set()
        self.said: set[float] = {1}
        # By field, each quantity returned. By command and place, each distinct row, so that pages add up.
        self.fields: defaultdict[str, set[float]] = defaultdict(set)
        self.tables: defaultdict[str, list[Any]] = defaultdict(list)
        self.returned_text = ""

    def add_text(self, text: str) -> None:
        values = read_values(text, self.language)
        self.links.update(values.links)
        self.days.update(day for _, readings in values.days for day in readings)
        self.times.update(minutes for _, minutes in values.times)
        self.ids.update(map(squeeze, [*values.ids, *values.phones]))
        self.numbers.update(values.list_numbers())
        # An id's digits may be given alone. A hash's would vouch for any small number.
        short = [name for name in values.ids if not re.fullmatch(r"[\da-f]{16,}", name)]
        self.numbers.update(float(digits) for name in short for digits in re.findall(r"\d+", name))
        self.numbers.update(
            read_values(" ; ".join(re.findall(r"\d+\.\d+", " ".join(short))), self.language).list_numbers()
        )

    def add_message(self, message: str) -> None:
        self.add_text(message)
        self.said.update(read_values(message, self.language).list_numbers(), read_number_words(message, self.language))

    def add_exchange(self, exchange: Exchange) -> None:
        self.numbers.add(exchange.status)
        texts = {value for name, value in exchange.headers.items() if name.lower() in ("link", "location")}
        if total := exchange.headers.get("X-Total-Count"):
            self.quantities.add(int(total))
        self.tables[exchange.command].append(exchange.result)
        for key, value in _walk(exchange.result):
            if isinstance(value, list):
                table = self.tables[f"{exchange.command}.{key}"]
                table += [row for row in value if row not in table]
                self._add_totals(value)
                self._add_totals(table)
            elif isinstance(value, str):
                texts.update((key, value))
            elif isinstance(value, int | float) and not isinstance(value, bool):
                self.numbers.add(abs(value))
                if not ID_KEY.fullmatch(key):
                    self.fields[key].add(value)
                    self.quantities.add(value)
        self._add_totals(self.tables[exchange.command])
        self.returned_text += fold(" ; ".join(texts)) + " ; "
        self.add_text(" ; ".join(texts))

    def list_ungrounded(self, answer: str) -> list[str]:
        """The values in an answer that follow from nothing said or returned, as they are written."""
        values = read_values(self._drop_examples(answer), self.language)
        days = self._list_days()
        numbers = self._list_numbers() if values.numbers else set()
        found = [link for link in values.links if not any(_is_within(link, known) for known in self.links)]
        found += [
            text
            for text, readings in values.days
            if not any(is_same_day(reading, known) for reading in readings for known in days)
        ]
        found += [text for text, minutes in values.times if minutes not in self.times]
        found += [phone for phone in values.phones if not any(known.endswith(phone[-9:]) for known in self.ids)]
        found += [name for name in values.ids if squeeze(name) not in self.ids]
        found += [
            text
            for text, readings in values.numbers
            if not any(numbers.issuperset(reading) for reading in readings)
            and not (len(text) >= 4 and any(text in known for known in self.ids))
        ]
        return list(dict.fromkeys(found))

    def _drop_examples(self, answer: str) -> str:
        """An example in a question, as in "Your ZIP code, such as 12345?", states nothing."""
        text = fold(answer)
        example = compile_words(detect_language(text, self.language).example).pattern
        for sentence in split_sentences(text):
            if is_asking(sentence, self.language):
                text = text.replace(sentence, re.sub(rf"{example}[^)]*", "", sentence))
        return text

    def _add_totals(self, rows: list[Any]) -> None:
        """The count and the sums of all rows, and of those that share a value."""
        groups: defaultdict[Any, list[Any]] = defaultdict(list, {None: rows})
        for row in rows:
            for pair in {(key, value) for key, value in _walk(row) if isinstance(value, str | int | None)}:
                groups[pair].append(row)
        for group in groups.values():
            self.numbers.update((len(group), len(rows) - len(group)))
            sums: defaultdict[str, float] = defaultdict(float)
            for key, value in (pair for row in group if isinstance(row, dict) for pair in row.items()):
                if isinstance(value, int | float) and not ID_KEY.fullmatch(key):
                    sums[key] += value
            self.numbers.update(round(total, 2) for total in sums.values())

    def _list_numbers(self) -> set[float]:
        amounts = self.quantities | self.said
        numbers = self.numbers | amounts | {round(amount) for amount in amounts}
        numbers |= {part for day in self.days for part in day if part}
        numbers |= {round(abs(one + sign * other), 2) for one, other in combinations(amounts, 2) for sign in (1, -1)}
        counts = {count for amount in amounts if amount in range(SMALL) for count in (amount, amount + 1)}
        return numbers | {round(amount * count, 2) for amount in amounts if amount > 10 for count in counts}

    def _list_days(self) -> set[Day]:
        days = set(self.days)
        shifts = [sign * count for count in self.said if count in range(SMALL) for sign in (1, -1)]
        for year, month, day in self.days:
            with suppress(ValueError, OverflowError):
                moved = [date(year or self.today.year, month, day) + timedelta(shift) for shift in shifts]
                days.update((other.year if year else None, other.month, other.day) for other in moved)
        return days


def _is_within(link: str, known: str) -> bool:
    """A repository's address follows from that of one of its issues."""
    return link == known or known.startswith(link.rstrip("/") + "/")


def _walk(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in a JSON document, with the name of the field that holds it."""
    yield key, value
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _walk(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _walk(member, key)
