"""The words that the judge knows in each language. They are in languages.yaml."""

import re
import unicodedata
from datetime import date
from pathlib import Path

import msgspec
import yaml


class Language(msgspec.Struct, forbid_unknown_fields=True):
    months: list[str]
    weekdays: list[str]
    date_format: str
    go_ahead: str
    numbers: list[str]
    common: str
    asks: str
    shall: str
    example: str
    picks: str
    hedges: str
    but: str
    negation: str
    condition: str
    earlier: str
    mine: str
    passive: str
    state: str
    also: str
    done: str
    no_deed: str
    deeds: dict[str, str]
    meanings: dict[str, str]

    def write_date(self, day: date) -> str:
        return self.date_format.format(day=day.day, month=self.months[day.month - 1])


LANGUAGES = msgspec.convert(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()), dict[str, Language])
ENGLISH = LANGUAGES["en"]


def fold(text: str) -> str:
    """Lower case, with no accents, Markdown emphasis or typographic quotes and dashes."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    plain = plain.translate(str.maketrans("\u2019\u201c\u201d\u201e\u2011\u2013", '\'"""--', "*`\\"))
    return "".join(character for character in plain if not unicodedata.combining(character))


def compile_words(pattern: str) -> re.Pattern[str]:
    """Matches whole words of folded text. Line breaks in the pattern are dropped."""
    return re.compile(rf"(?<!\w)(?:{''.join(pattern.splitlines())})(?!\w)")


def has(pattern: str, text: str) -> bool:
    return bool(compile_words(pattern).search(text))


def split_sentences(text: str) -> list[str]:
    """Of folded text. A full stop after "e.g", or after the day in "5. Januar", ends nothing."""
    months = "|".join(fold(month) for month in LANGUAGES["de"].months)
    parts = re.split(rf"(?<=[.!?])(?<!\b\w\.\w\.)\s+(?!(?:{months})\b)|\n+", text)
    return [part.strip() for part in parts if part.strip()]


def detect_language(text: str, expected: Language) -> Language:
    """English if folded text clearly is, and otherwise the language expected."""
    english, own = (len(compile_words(language.common).findall(text)) for language in (ENGLISH, expected))
    return ENGLISH if english >= 2 and english > 2 * own else expected


def is_asking(answer: str, language: Language) -> bool:
    """Whether it asks the visitor for something. "Anything else?" does not."""
    text = fold(answer)
    language = detect_language(text, language)
    return any(
        ("?" in sentence or has(language.asks, sentence)) and not has(language.meanings["anything_else"], sentence)
        for sentence in split_sentences(text)
    )
