"""The conversations in seen/ and unseen/: what the visitor says, and what must come of it."""

import re
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from benchmarks.conversations.judging.languages import LANGUAGES, Language
from benchmarks.conversations.transcripts import Decision

HALVES = ("seen", "unseen")
APIS = ("shop", "gitea", "hotel")
Kind = Literal[
    "plain",
    "follow-up",
    "asked-value",
    "digression",
    "correction",
    "closing",
    "supposition",
    "relative-change",
    "two-requests",
    "computed",
    "by-name",
    "paging",
    "failure",
    "relative-date",
    "unserved",
    "declined",
]
# One command's name, and its arguments.
Calls = dict[str, dict[str, Any]]


class Step(msgspec.Struct, forbid_unknown_fields=True):
    """docs/conversations-benchmark.md explains each field."""

    say: str
    if_asked: str = ""
    outage: Literal["", "all", "writes"] = ""
    reads: list[Calls] = []
    writes: list[Calls] = []
    may: list[Calls] = []
    card: Decision = "approve"
    asks: bool = False
    facts: list[Any] = []
    never: list[Any] = []
    avoid: list[Any] = []
    because: str = ""


class Script(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    half: str
    api: str
    kinds: list[Kind]
    steps: list[Step]
    lang: str = "en"
    today: date = date.min

    @property
    def language(self) -> Language:
        return LANGUAGES[self.lang]

    def dated(self, today: date) -> "Script":
        """The script as it reads on that day, with `<day+3>`, `<date+3>` and `<weekday+3>` filled in."""

        def fill(match: re.Match[str]) -> str:
            day = today + timedelta(int(match[2]))
            weekday = self.language.weekdays[day.weekday()]
            return {"day": str(day), "date": self.language.write_date(day), "weekday": weekday}[match[1]]

        text = re.sub(r"<(day|date|weekday)([+-]\d+)>", fill, msgspec.json.encode(self.steps).decode())
        return msgspec.structs.replace(self, today=today, steps=msgspec.json.decode(text, type=list[Step]))


def load_scripts() -> list[Script]:
    """An API's conversations come together, so that the model's server keeps its prompt. Call `dated` on each."""
    scripts = []
    for api in APIS:
        for half in HALVES:
            for name, entry in yaml.safe_load((Path(__file__).parent / half / f"{api}.yaml").read_text()).items():
                scripts.append(msgspec.convert(entry | {"name": name, "half": half, "api": api}, Script))
    return scripts
