"""Works out a value that is relative to a record's own: one more night, an hour later, the same time on Friday."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dateutil.relativedelta import relativedelta

from apps.core.embeddings.words import spell_out
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.arguments.periods import ENDS
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.records import CLOCK, TIMESTAMP, is_identifier, list_stems
from apps.inference.routing.staged.verbs import is_update

DOWN = re.compile(
    r"\b(?:fewer|less|shorte[rn]|earlier|sooner|reduce|lower|decrease|cut|remove|drop|bring\b.*\bforward)\b"
)
UP = re.compile(
    r"\b(?:more|another|extra|additional|add|extend|longer|later|postpone|delay|push|raise|increase|join\w*)\b"
)
TOTAL = re.compile(r"\b(?:in total|in all|altogether)\b")
SPAN = re.compile(r"\b(minute|hour|day|week|month)s?\b")
SHIFT = re.compile(r"\b(?:minute|hour|day|week|month)s? (?:later|earlier|sooner)\b")
END = re.compile(r"\b(?:leav\w+|check\w*[ -]?out|depart\w*|end\w*|finish\w*|return\w*|come back)\b")
# The model puts these into English as "extend".
FOREIGN_SHIFT = re.compile(r"(?i)\b(?:m[aá]i?s tarde|plus (?:tard|tôt)|später|früher|più tardi|mais cedo)\b")
PEOPLE = list_stems("person people guest adult party passenger attendee traveller traveler diner")


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    # Negative for fewer or earlier.
    amount: float = 0
    # For a day or a moment, what the amount counts.
    span: str = ""
    # For a moment, the half that the visitor gave.
    day: str = ""
    time: str = ""

    def apply(self, before: Any) -> Any:
        """None if the record has no such value."""
        if type(before) in (int, float):
            return before + self.amount if self.amount and not self.span else None
        if isinstance(before, str) and CLOCK.fullmatch(before) and self.span in ("minute", "hour"):
            after = self.apply(f"2000-01-02T{before}")
            # Past midnight, the day would have to change too.
            return after[11:] if after.startswith("2000-01-02") else None
        if not (isinstance(before, str) and TIMESTAMP.fullmatch(before)):
            return None
        if self.span:
            moment = datetime.fromisoformat(before) + relativedelta(**{f"{self.span}s": self.amount})
            return f"{moment:%Y-%m-%dT%H:%M}"[: len(before)] + before[16:]
        return f"{self.day or before[:10]}T{self.time or before[11:16]}{before[16:]}" if "T" in before else None


def find_change(sheet: Sheet, listing: Listing, written: dict[str, Any], request: str) -> Change | None:
    """`request` is in English."""
    if not is_update(listing.function):
        return None
    message, properties = sheet.conversation.current.message, listing.outline["properties"]
    text = f"{message} {request}".lower() if sheet.language == "en" else request.lower()
    sign = -1 if DOWN.search(text) else 1 if UP.search(text) else 0
    ids = {str(value) for name, value in written.items() if is_identifier(name)}
    values = sheet.read(text, "en")
    numbers = [each for each in values if each.kind == "number" and str(each.value) not in ids and not each.form]
    numbers.sort(key=lambda each: not text[: each.start].endswith(" by "))
    if TOTAL.search(text) or any(
        re.search(r"\b(?:to|it) $", text[: each.start]) and not UP.search(text[each.end :][:12]) for each in numbers
    ):
        sign = 0
    amount = sign * float(numbers[0].value if numbers else 1)
    amount = int(amount) if amount.is_integer() else amount
    moments = [name for name in written if "format date" in properties[name].get("description", "")]
    said = {each.kind: each.value for each in sheet.read(message) if each.kind in ("date", "time")}
    # A small model takes "two days later" for a length.
    if is_shift := bool((SHIFT.search(text) or FOREIGN_SHIFT.search(message)) and not END.search(text)):
        moments = moments or [n for n, each in properties.items() if "format date" in each.get("description", "")]
    elif END.search(text) and (ends := [name for name in moments if ENDS.search(spell_out(name))]):
        moments = ends
    clocks = [n for n, each in properties.items() if spell_out(n).endswith("time") and each.get("type") == "string"]
    if re.search(r"\b(?:minute|hour)s?\b", text):
        moments = [n for n in moments if "date-time" in properties[n]["description"]] or clocks[:is_shift]
        moments = moments or [name for name in clocks if name in written]
    if sign and not (is_shift and moments) and (name := _find_count(properties, written, list_stems(text), amount)):
        return Change(name, amount)
    if sign and moments and (span := SPAN.search(text)) and "time" not in said:
        return Change(moments[0], amount / 2 if "half" in text else amount, span[1])
    if moments and len(said) == 1 and "date-time" in properties[moments[0]].get("description", ""):
        return Change(moments[0], day=str(said.get("date", "")), time=str(said.get("time", "")))
    return None


def _find_count(properties: dict[str, Any], written: dict[str, Any], words: set[str], amount: float) -> str | None:
    """The number that the words name, or else the one that the model changed."""
    words = words | PEOPLE if words & PEOPLE else words
    counts = [n for n, each in properties.items() if each.get("type") in ("integer", "number") and not is_identifier(n)]
    named = [name for name in counts if list_stems(name) & words]
    chosen = [name for name in named if name in written] or named or [name for name in counts if name in written]
    chosen = [name for name in chosen if written.get(name) == abs(amount)] or chosen
    return chosen[0] if len(chosen) == 1 else None
