"""Finds numbers that are written out in words."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from text_to_num import Token, find_numbers

from apps.inference.values.folding import fold
from apps.inference.values.vocabulary import load_vocabulary

TEXT2NUM_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|\S")
SPELLED = (*range(101), *range(200, 1001, 100), 10_000, 1_000_000)


class Spelled(NamedTuple):
    start: int
    end: int
    number: float
    is_ordinal: bool


class _Word(Token):
    def __init__(self, word: str) -> None:
        self.word = word

    def text(self) -> str:
        return self.word


def find_spelled(text: str, language: str) -> Iterator[Spelled]:
    if language not in TEXT2NUM_LANGUAGES:
        yield from _look_up(fold(text), language)
        return
    tokens = list(TOKEN.finditer(text))
    for found in find_numbers([_Word(token[0].lower()) for token in tokens], language, 0):
        yield Spelled(tokens[found.start].start(), tokens[found.end - 1].end(), found.value, found.is_ordinal)


def _look_up(folded: str, language: str) -> Iterator[Spelled]:
    """For the other languages, CLDR's spellings are read backwards."""
    table, pattern = _spell_all(language)
    run: list[re.Match[str]] = []
    for match in pattern.finditer(folded) if table else ():
        if run and not _continues(run[-1], match, table):
            yield from _add_up(run, table, language)
            run = []
        run.append(match)
    if run:
        yield from _add_up(run, table, language)


def _continues(last: re.Match[str], match: re.Match[str], table: dict[str, tuple[int, bool]]) -> bool:
    (before, was_ordinal), (number, _) = table[last[0]], table[match[0]]
    is_next = match.string[last.end() : match.start()] in ("", " ") and not was_ordinal
    return is_next and ((before >= 100 and number < before) or (number in (100, 1000, 10_000, 1_000_000)))


def _add_up(run: list[re.Match[str]], table: dict[str, tuple[int, bool]], language: str) -> Iterator[Spelled]:
    parts: list[int] = []
    for match in run:
        number, multiple = table[match[0]][0], 0
        while parts and parts[-1] < number:
            multiple += parts.pop()
        parts.append(number * (multiple or 1))
    counters, end = load_vocabulary(language).counters, run[-1].end()
    if not counters or re.match(counters, run[-1].string[end : end + 1]):
        yield Spelled(run[0].start(), end, sum(parts), table[run[-1][0]][1])


@cache
def _spell_all(language: str) -> tuple[dict[str, tuple[int, bool]], re.Pattern[str]]:
    rbnf, table = import_module("unicode_rbnf"), dict[str, tuple[int, bool]]()
    if language in rbnf.RbnfEngine.get_supported_languages():
        engine = rbnf.RbnfEngine.for_language(language)
        for purpose, numbers in ((rbnf.FormatPurpose.CARDINAL, SPELLED), (rbnf.FormatPurpose.ORDINAL, range(1, 32))):
            for number in numbers:
                try:
                    spellings = engine.format_number(number, purpose).text_by_ruleset.values()
                except (ValueError, rbnf.engine.RbnfError):
                    continue
                for spelling in spellings:
                    entry = (number, purpose == rbnf.FormatPurpose.ORDINAL)
                    table.setdefault(fold(spelling.replace("\xad", "")), entry)
    table |= {word: (number, False) for word, number in load_vocabulary(language).numbers.items()}
    words = "|".join(re.escape(word).replace("\\ ", " ") for word in sorted(table, key=len, reverse=True))
    return table, load_vocabulary(language).compile(words)
