"""Replies that a visitor can tap. A tap sends the choice's text as their message."""

import re
from typing import Any

from django.utils.text import Truncator

from apps.core.fields import storable
from apps.sessions.turns.run import Run

MAX_CHOICES = 8
MAX_CHARACTERS = 200
QUESTION_MARKS = ("?", "\uff1f", "\u061f")
# What an API returns is data, and gets no link or markup into an answer.
MARKUP = re.compile(r"[\[\]<>`*|\\]|(?<=:)//|(?<=www)\.")


def find_choices(run: Run) -> list[str] | None:
    """The rows of the list that the turn ended on, if the bot has asked something. Only the allowed fields show."""
    turn = run.turn
    last = next((call for call in reversed(turn.call_list) if not call.is_nested), None)
    offer = run.access.runtime.offers.get(last.command) if last and last.ok else None
    if not (last and offer and offer.command.choices):
        return None
    if not (turn.intents or any(mark in turn.answer for mark in QUESTION_MARKS)):
        return None
    members = last.result.values() if isinstance(last.result, dict) else [last.result]
    lists = (each for each in members if isinstance(each, list) and all(isinstance(row, dict) for row in each))
    for rows in lists:
        cells = ([_find_cell(row, field) for field in offer.command.choices] for row in rows[: MAX_CHOICES + 1])
        labels = list(dict.fromkeys(filter(None, map(write_plainly, cells))))
        if 1 < len(labels) == len(rows) <= MAX_CHOICES:
            return labels
    return None


def write_plainly(value: Any) -> str:
    """A value of a result as one short line."""
    if isinstance(value, dict | list):
        text = ", ".join(filter(None, map(write_plainly, value.values() if isinstance(value, dict) else value)))
    else:
        text = "" if value is None else " ".join(MARKUP.sub(" ", storable(str(value))).split())
    return Truncator(text).chars(MAX_CHARACTERS) if len(text) > MAX_CHARACTERS else text


def _find_cell(row: Any, field: str) -> Any:
    """Never an object, which would show fields that nobody allowed."""
    for name in field.split("."):
        row = row.get(name) if isinstance(row, dict) else None
    return [item for item in (row if isinstance(row, list) else [row]) if not isinstance(item, dict | list)]
