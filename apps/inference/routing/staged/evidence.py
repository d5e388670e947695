"""Tells a value that the conversation gave from one that a model may have made up."""

import calendar
import re
from typing import Any

from apps.core.embeddings.words import STOP_WORDS, spell_out
from apps.inference.conversation import Conversation
from apps.inference.routing.dates import NUMBERS, resolve_dates
from apps.inference.text import to_json

RECENT_TURNS = 4
MAX_RESULT_CHARACTERS = 100_000
NUMBER_WORDS = {word: number for words in (NUMBERS, calendar.month_name) for number, word in enumerate(words) if word}
SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
AMOUNT = re.compile(rf"(\d+(?:\.\d+)?)(?: ?({'|'.join(SCALES)})\b)?")
TIME = re.compile(r"\b(\d{1,2})(?:[:.]\d\d)? ?([ap])\.?m\b")
EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
IDENTIFIER = re.compile(r"\b(?:ids?|key|uuid|uris?|slug|sku)$")
SEARCH_WORDS = frozenset({"search", "find", "list"})
QUERY = re.compile(r"\b(?:q|query|text|search|terms?|(?:key)?words?|question)$")
GREETING = re.compile(
    r"\W{0,9}(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks|thank you|(?:good)?bye)(?: there)?\W{0,9}",
    re.IGNORECASE,
)


class Evidence:
    def __init__(self, conversation: Conversation, subject: str = "") -> None:
        """`subject` describes the function. Its own words ("weather") are in the request, but are no value."""
        exchanges = [*conversation.history[-RECENT_TURNS:], conversation.current]
        said = " ".join(f"{exchange.message} {exchange.answer}" for exchange in exchanges)
        dates = map(str, resolve_dates(said, conversation.now.date()).values())
        steps = (step for exchange in exchanges for step in exchange.steps)
        results = (to_json([step.arguments, step.value])[:MAX_RESULT_CHARACTERS] for step in steps)
        words = set(re.findall(r"\w+", said.lower()))
        spelt = (str(number) for word, number in NUMBER_WORDS.items() if word.lower() in words)
        times = (f"{int(hour) % 12 + 12 * (half == 'p')}:00" for hour, half in TIME.findall(said.lower()))
        text = " ".join([conversation.instructions, said, *dates, *times, *results, *spelt])
        self._text, self._stems = text.lower(), list_stems(text)
        self._empty_stems = list_stems(" ".join([subject, *STOP_WORDS, "s"]))
        # False for a bare request, such as "What's the weather?".
        self.has_details = bool(list_stems(said) - self._empty_stems)
        without_commas = re.sub(r"(?<=\d),(?=\d{3})", "", said)
        amounts = AMOUNT.findall(f"{text} {without_commas}".lower())
        self._numbers = {float(number) * each for number, scale in amounts for each in (1, SCALES.get(scale, 1))}
        # A name such as "NBA" or "Oslo" is a value even where the description has it too.
        names = re.findall(r"(?<=\w )[A-Z]\w+" if self.has_details else r"(?<=\w )[A-Z]{2,}\b", said)
        self._empty_stems -= list_stems(" ".join(names))

    def holds(self, value: Any) -> bool:
        if isinstance(value, bool) or value is None:
            return False
        if isinstance(value, int | float):
            # 0.05 may have been given as 5%.
            return abs(value) < 1e300 and not self._numbers.isdisjoint((float(abs(value)), round(abs(value) * 100, 6)))
        if isinstance(value, str):
            if EMAIL.fullmatch(value):
                return value.lower() in self._text
            stems = list_stems(value) - self._empty_stems
            absent = stems - self._stems
            return len(absent) * 2 <= len(stems) and bool(stems) and not any(map(str.isdigit, absent))
        return all(map(self.holds, value.values() if isinstance(value, dict) else value))


def list_stems(text: str) -> set[str]:
    words = re.findall(r"\d+|[^\W\d]+", spell_out(text))
    return {(word.lstrip("0") or "0") if word.isdigit() else word.removesuffix("s")[:5] for word in words}


def is_identifier(name: str) -> bool:
    return bool(IDENTIFIER.search(spell_out(name)))


def is_search(function_name: str) -> bool:
    return not SEARCH_WORDS.isdisjoint(spell_out(function_name).split())


def is_query(function_name: str, parameter: str) -> bool:
    return is_search(function_name) and bool(QUERY.search(spell_out(parameter)))


def is_greeting(message: str) -> bool:
    return bool(GREETING.fullmatch(message))
