"""Finds the links, dates, times, ids and numbers in a text, however they are written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.conversations.judging.languages import ENGLISH, Language, fold, has

# A year, or None where the text gives none, a month and a day.
Day = tuple[int | None, int, int]
LINK = r"(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
ORDINAL = r"(?:st|nd|rd|th|er|o|\.)?"
NUMBER = r"\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*"


@dataclass
class Values:
    """Each entry has the text as written, and each way to read it."""

    links: list[str] = field(default_factory=list)
    days: list[tuple[str, list[Day]]] = field(default_factory=list)
    # Minutes after midnight.
    times: list[tuple[str, int]] = field(default_factory=list)
    phones: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    # "1 250" is one number or two.
    numbers: list[tuple[str, list[tuple[float, ...]]]] = field(default_factory=list)

    def list_numbers(self) -> list[float]:
        return [number for _, readings in self.numbers for reading in readings for number in reading]

    def has_day(self, day: Day) -> bool:
        return any(is_same_day(reading, day) for _, readings in self.days for reading in readings)


def is_same_day(one: Day, other: Day) -> bool:
    return one[1:] == other[1:] and (one[0] == other[0] or None in (one[0], other[0]))


def squeeze(text: str) -> str:
    """Only the letters and digits, so that "#W12" is "w12" and "HB-12" is "hb12"."""
    return re.sub(r"[\W_]", "", fold(text))


def read_values(text: str, language: Language) -> Values:
    values = Values()
    # The numbers of a numbered list state nothing.
    rest = re.sub(r"(?m)^\s*\d{1,2}[.)] (?=\S)(?!\w+ \d{4})", "", fold(text))

    def take(pattern: str, keep: Callable[[re.Match[str]], Any]) -> None:
        nonlocal rest
        for match in re.finditer(pattern, rest):
            keep(match)
        rest = re.sub(pattern, " ; ", rest)

    def keep_named_days(match: re.Match[str]) -> None:
        year = int(match["year"]) if match["year"] else None
        for day in filter(None, (match["day"], match["other"])):
            values.days.append((match[0], [(year, months[match["month"]], int(day))]))

    def keep_numeric_day(match: re.Match[str]) -> None:
        first, second, year = map(int, match.groups())
        values.days.append((match[0], [(year, second, first), (year, first, second)]))

    def keep_time(match: re.Match[str]) -> None:
        hour, half = int(match[1]), match[3]
        hour = hour % 12 + 12 * half.startswith("p") if half else hour
        values.times.append((match[0], hour * 60 + int(match[2] or 0)))

    months = {fold(name): number for known in (ENGLISH, language) for number, name in enumerate(known.months, 1)}
    months |= {fold(name[:3]): number for number, name in enumerate(ENGLISH.months, 1)} | {"sept": 9}
    month = rf"\b(?P<month>{'|'.join(months)})\b(?! (?:be|have|not|also|need|take)\b)"
    year = r"(?:\.?,? (?:de )?(?P<year>20\d\d)\b)?"
    until = r" ?(?:-|to|until|and|al?|au|bis(?: zum)?) ?"
    start = r"(?<![\w#-])(?<!\d[.,])"
    take(LINK, lambda match: values.links.append(match[0]))
    take(
        r"\b(\d{4})-(\d\d)-(\d\d)(?:t|\b)",
        lambda match: values.days.append((match[0], [(int(match[1]), int(match[2]), int(match[3]))])),
    )
    take(r"\b(\d\d?)[./-](\d\d?)[./-](20\d\d)\b", keep_numeric_day)
    take(
        rf"{start}(?:(?P<other>\d\d?){ORDINAL}{until})?(?P<day>\d\d?){ORDINAL} (?:of |de )?{month}{year}",
        keep_named_days,
    )
    take(
        rf"{month}\.? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?(?: ?- ?(?P<other>\d\d?)(?:st|nd|rd|th)?)?\b{year}",
        keep_named_days,
    )
    take(r"\b(\d\d?)(?=:\d\d| ?[ap]\.?m\b)(?::(\d\d))?(?::\d\d(?:z|[+-]\d\d:\d\d)?)?(?: ?([ap]\.?m)\b)?", keep_time)
    take(r"\+\d[\d ()-]{7,}\d|\b0\d{2,4}[ -]\d[\d -]{4,}\d", lambda match: values.phones.append(squeeze(match[0])))
    # An id starts with a letter, or mixes letters and digits. "32gb" and "3rd" are numbers.
    take(
        r"\b(?:[a-z]{1,3}-\d+|(?!(?:usd|eur|x)\d)[a-z][a-z_]*\d\w*(?:\.\d+)*|\d+[a-z]+\d\w*|\d{1,2}\.\d{1,2}\.\d+)\b",
        lambda match: values.ids.append(match[0]),
    )
    take(NUMBER, lambda match: values.numbers.append((match[0], list(_read_number(match[0])))))
    return values


def read_number_words(text: str, language: Language) -> list[int]:
    folded = fold(text)
    return [number for number, word in enumerate(language.numbers) if has(word, folded)]


def _read_number(text: str) -> Iterator[tuple[float, ...]]:
    is_one_number = False
    for group, point in (",.", ".,"):
        if re.fullmatch(rf"(\d+|[1-9]\d{{0,2}}([ '{group}]\d{{3}})+)([{point}]\d\d?)?", text):
            is_one_number = True
            yield (float(re.sub(rf"[ '{group}]", "", text).replace(point, ".")),)
    if " " in text:
        yield tuple(next(_read_number(part))[0] for part in text.split())
    elif not is_one_number:
        yield tuple(map(float, re.findall(r"\d+", text)))
