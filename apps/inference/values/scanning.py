"""A text from which values are taken, the surest kinds first, so that no words are read twice."""

import re
from bisect import bisect_right
from collections.abc import Callable
from datetime import date
from functools import cache

from apps.core.concurrency.waiting import give_way
from apps.inference.values.folding import fold
from apps.inference.values.number_words import find_spelled
from apps.inference.values.value import Form, Kind, Plain, Value
from apps.inference.values.vocabulary import load_vocabulary

TAKEN = "\0"
SENTENCE_END = re.compile(r"[!?\n。]|(?<!\d)\.\s")
SENTENCE_CHARACTERS = 300
SCALED = re.compile(r"(?<![\d.,])\d{1,3}(?:[.,]\d{1,3})? ?\Z")


class Scan:
    def __init__(self, text: str, today: date, language: str) -> None:
        self.text, self.today, self.language = text, today, language
        self.words = load_vocabulary(language)
        # What is left to read.
        self.rest = fold(text)
        self.values: list[Value] = []
        # Places in `rest`, and how far the text is ahead of it from each on.
        self._places, self._shifts = [0], [0]

    def take(self, pattern: re.Pattern[str], read: Callable[["Scan", re.Match[str]], bool]) -> None:
        """`read` adds what a match holds, and returns whether that is the only way to read it."""
        give_way()
        self.rest = pattern.sub(lambda match: TAKEN * len(match[0]) if read(self, match) else match[0], self.rest)

    def add(self, kind: Kind, span: tuple[int, int], *readings: Plain, form: Form = "") -> bool:
        """The likeliest reading comes first. With none, the value is the text as written."""
        give_way()
        text = self.get_written(span)
        value, *others = dict.fromkeys(readings or (text,))
        self.values.append(Value(kind, value, text, tuple(others), self._locate(span[0]), form))
        return True

    def get_written(self, span: tuple[int, int]) -> str:
        return self.text[self._locate(span[0]) : self._locate(span[1])]

    def turn_words_into_digits(self) -> None:
        rest, pieces, done, length = self.rest, [], 0, 0
        for start, end, number, is_ordinal in find_spelled(self.text, self.language):
            give_way()
            around = _compile(self.language, "not_numbers").finditer(rest, max(start - 8, 0), end + 20)
            if TAKEN in rest[start:end] or any(each.start() < end and start < each.end() for each in around):
                continue
            is_scale = number in (100, 1e3, 1e4, 1e6, 1e9)
            if is_scale and (digits := SCALED.search(rest, max(done, start - 8), start)):
                start, number = digits.start(), round(number * float(digits[0].replace(",", ".")), 6)
            written = str(int(number) if number == int(number) else number) + "º" * is_ordinal
            pieces += [rest[done:start], written]
            length += start - done + len(written)
            done = end
            self._places.append(length)
            self._shifts.append(end - length)
        self.rest = "".join(pieces) + rest[done:]

    def ends_phrase(self, place: int) -> bool:
        return bool(_compile(self.language, "after").match(self.rest, place))

    def find_tense(self, place: int) -> int:
        """-1 for the past, 1 for the future or 0, by the nearest word in the sentence that tells."""
        before = SENTENCE_END.split(self.rest[max(place - SENTENCE_CHARACTERS, 0) : place])[-1]
        after = SENTENCE_END.split(self.rest[place : place + SENTENCE_CHARACTERS])[0]
        pattern = _compile(self.language, "tense")
        nearest = [*pattern.finditer(before)][-1:] or [*pattern.finditer(after)][:1]
        return 0 if not nearest else -1 if nearest[0]["past"] else 1

    def _locate(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._places, place) - 1]


@cache
def _compile(language: str, name: str) -> re.Pattern[str]:
    words = load_vocabulary(language)
    if name == "after":
        return re.compile("" if words.is_unspaced else rf"(?![.,:]\d| ?[%€$£°]|-\w)(?! ?\w)| (?:{words.after})\b")
    if name == "tense":
        return words.compile(f"(?P<past>{words.past})|{words.future}")
    return words.compile(words.not_numbers)
