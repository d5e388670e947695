"""A language's words for dates and times, as regular expressions over folded text."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from apps.inference.values.folding import fold

FILE = Path(__file__).with_name("vocabulary.toml")
NEVER = "(?!)"
UNSPACED_EDGE = "(?:(?<![a-z0-9])|(?![a-z0-9]))"


class Vocabulary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    is_unspaced: bool = False
    has_decimal_comma: bool = False
    is_month_first: bool = True
    months: tuple[str, ...] = ()
    weekdays: tuple[str, ...] = ()
    # From the day before yesterday to the day after tomorrow.
    days: tuple[str, ...] = ()
    # Last, this and next: of a weekday, as a week, and as a month.
    which: tuple[str, ...] = ()
    weeks: tuple[str, ...] = ()
    which_months: tuple[str, ...] = ()
    # Day, week and month. In `ahead` and `ago`, N is a count of one of them.
    units: tuple[str, ...] = ()
    one: str = NEVER
    ahead: tuple[str, ...] = ()
    ago: tuple[str, ...] = ()
    # Around a day of the month: "on the 3rd of", "3日".
    on: str = NEVER
    the: str = NEVER
    ordinal: str = NEVER
    day: str = NEVER
    of: str = NEVER
    # What may follow a bare day or hour. Any other word is a thing counted, as in "the 3rd floor".
    after: str = NEVER
    # Words that put a sentence in the past or the future.
    past: str = NEVER
    future: str = NEVER
    at: str = NEVER
    oclock: str = NEVER
    morning: str = NEVER
    evening: str = NEVER
    night: str = NEVER
    noon: str = NEVER
    midnight: str = NEVER
    # Phrases with an hour H, and the minutes that each adds. With minutes M, their sign.
    clock: dict[str, int] = {}
    # Number words that CLDR does not spell on their own.
    numbers: dict[str, int] = {}
    # Without spaces, a numeral is a number only before one of these.
    counters: str = ""
    # Words that only look like numbers.
    not_numbers: str = NEVER

    def compile(self, pattern: str) -> re.Pattern[str]:
        """As whole words."""
        if self.is_unspaced:
            return re.compile(f"{UNSPACED_EDGE}(?:{pattern.replace(' ?', ' ').replace(' ', ' ?')}){UNSPACED_EDGE}")
        return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


def join(patterns: Sequence[str]) -> str:
    return f"(?:{'|'.join(patterns) or NEVER})"


def choose(name: str, patterns: Sequence[str]) -> str:
    """Matches any of the patterns, in such a way that `find_chosen` can tell which."""
    return join([f"(?P<{name}_{index}>{pattern})" for index, pattern in enumerate(patterns)])


def find_chosen(match: re.Match[str], *names: str) -> int | None:
    for group, text in match.groupdict().items():
        name, _, index = group.rpartition("_")
        if text is not None and name in names:
            return int(index)
    return None


@cache
def load_vocabulary(language: str) -> Vocabulary:
    """The names of months and weekdays, and the order of a date, come from CLDR for every language that it has."""
    words = load_patterns(FILE).get(language, {})
    return msgspec.convert(words if language == "en" else _fold_all(_read_cldr(language)) | words, Vocabulary)


@cache
def load_patterns(path: Path) -> dict[str, Any]:
    """A TOML file's regular expressions, folded as the text that they are for is."""
    return _fold_all(tomllib.loads(path.read_text("utf-8")))


def _fold_all(node: Any) -> Any:
    if isinstance(node, dict):
        return {_fold_all(key): _fold_all(each) for key, each in node.items()}
    if isinstance(node, list):
        return list(map(_fold_all, node))
    return re.sub("[^A-Z]+", lambda run: fold(run[0]), node) if isinstance(node, str) else node


def _read_cldr(language: str) -> dict[str, Any]:
    babel = import_module("babel")
    try:
        locale = babel.Locale.parse(language)
    except (babel.UnknownLocaleError, ValueError):
        return load_patterns(FILE)["en"]

    def list_names(table: Any, key: int, *widths: str) -> str:
        names = {table[use][width][key].rstrip(".").lower() for use in ("format", "stand-alone") for width in widths}
        return "|".join(re.escape(name).replace("\\ ", " ") for name in sorted(names, key=len, reverse=True))

    order = locale.date_formats["short"].pattern
    return {
        "months": [list_names(locale.months, month, "wide", "abbreviated") for month in range(1, 13)],
        "weekdays": [list_names(locale.days, day, "wide") for day in range(7)],
        "is_month_first": order.find("M") < order.find("d"),
        "has_decimal_comma": import_module("babel.numbers").get_decimal_symbol(locale) == ",",
    }
