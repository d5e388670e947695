"""Works out the dates that a message speaks of, since small models count days badly."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NAMED_DAYS = {
    "day after tomorrow": 2,
    "day before yesterday": -2,
    "tomorrow": 1,
    "yesterday": -1,
    "today": 0,
    "tonight": 0,
}
SPAN = rf"(?P<count>\d{{1,3}}|a|{'|'.join(NUMBERS)}) (?P<unit>day|week)s?"
EXPRESSION = re.compile(
    rf"\b(?:(?P<named>{'|'.join(NAMED_DAYS)})"
    rf"|(?:(?P<which>last|next|this) )?(?P<weekday>{'|'.join(WEEKDAYS)})"
    rf"|(?P<lead>in )?{SPAN}(?P<trail> ago| from now| from today)?)\b"
)


def resolve_dates(message: str, today: date) -> dict[str, date]:
    """Each relative date in an English message, such as "next Monday", with the day it means."""
    return {words: today + timedelta(days) for words, days in _find_offsets(message.lower(), today.weekday())}


def _find_offsets(message: str, weekday: int) -> Iterator[tuple[str, int]]:
    for match in EXPRESSION.finditer(message):
        if match["named"]:
            yield match[0], NAMED_DAYS[match["named"]]
        elif match["weekday"]:
            ahead = (WEEKDAYS.index(match["weekday"]) - weekday) % 7
            yield match[0], {"last": ahead - 7, "next": ahead or 7}.get(match["which"], ahead)
        elif match["lead"] or match["trail"]:
            count = (
                NUMBERS.index(match["count"]) if match["count"] in NUMBERS else int(match["count"].replace("a", "1"))
            )
            yield match[0], count * (7 if match["unit"] == "week" else 1) * (-1 if match["trail"] == " ago" else 1)
