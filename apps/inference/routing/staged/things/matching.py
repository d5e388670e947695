"""Finds which of some things the visitor's words point to."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from apps.inference.asking.picking import write_choice
from apps.inference.asking.questions import EARLIER, complete
from apps.inference.routing.round import Round
from apps.inference.routing.staged.prompts.results import show_value
from apps.inference.routing.staged.things.records import MOMENT, TIMESTAMP, is_label, list_stems, rate_field
from apps.inference.routing.staged.things.things import Thing

# How far ahead the best has to be of the next.
LEAD = 1.4
LABEL_WEIGHT = 2
# The share of a thing's name that has to be said, where others that are not known yet could be meant.
LEAST_NAMED = 0.6
MAX_OPTIONS = 8
SHOWN_FIELDS = 3
CELL_CHARACTERS = 70
UNCLEAR = "unclear"
ENDS = re.compile(r"(?i)\b(?:(latest|later|last)|earliest|earlier|soonest|first) (?:one|slot|time|available|option)\b")


def narrow(things: Sequence[Thing], words: set[str]) -> list[Thing]:
    """Those that share the rarest of the words, best first. Empty if none has any."""
    shared = [thing.words & words for thing in things]
    counts = Counter(word for each in shared for word in each)
    scores = [
        sum(
            math.log(1 + len(things) / counts[word]) * (LABEL_WEIGHT if word in list_stems(thing.label) else 1)
            for word in sorted(each)
        )
        for thing, each in zip(things, shared, strict=True)
    ]
    best = max(scores, default=0)
    return [things[at] for at in sorted(range(len(things)), key=lambda at: -scores[at]) if scores[at] * LEAD > best > 0]


def is_named(thing: Thing, words: set[str], ignored: set[str]) -> bool:
    name = list_stems(thing.label) - ignored
    return bool(name) and len(name & words) >= LEAST_NAMED * len(name)


def is_described(thing: Thing, clue: set[str]) -> bool:
    return bool(clue) and len(clue & thing.words) >= LEAST_NAMED * len(clue)


def pick_moment(options: list[str], request: str) -> str | None:
    """Of times or days, the earliest or the latest, if that is what was asked for."""
    end = ENDS.search(request)
    if not (end and options and all(map(MOMENT.fullmatch, options))):
        return None
    return max(options) if end[1] else min(options)


def choose(round_: Round, options: list[str], request: str, noun: str, *, twice: bool) -> str | None:
    """Has the model pick, since "my nails" shares no word with "Gel manicure".

    With nothing to go by it favours a place in the list, so `twice` asks again in the other order.
    """
    grammar = f"root ::= {write_choice([*options, UNCLEAR])}"
    text, picks = f"User: {request}\nWhich {noun}?\n{EARLIER}", set()
    for listed in (options, options[::-1])[: 1 + (twice and len(options) > 1)]:
        # They may be from an earlier turn's result.
        earlier = "\n".join(f"- {each}" for each in listed)
        picks.add(pick := complete(round_, "which", text, earlier=earlier, grammar=grammar, max_tokens=80))
        if pick not in options:
            return None
    return picks.pop() if len(picks) == 1 else None


def describe(things: Sequence[Thing], request: str) -> list[str]:
    """The first few, each by its name and by what sets it apart."""
    things, asked = things[:MAX_OPTIONS], list_stems(request)
    columns = {name: [each.record.get(name) for each in things] for thing in things for name in thing.record}
    varied = [name for name, values in columns.items() if len({show_value(each, 40) for each in values}) > 1]
    varied.sort(key=lambda name: -rate_field(name, [each for each in columns[name] if each is not None], asked))
    return [_describe(thing, varied) for thing in things]


def name_briefly(things: Sequence[Thing]) -> list[str]:
    """For a visitor to choose from. A bare id, or a name that two share, comes with what differs."""
    labels = [thing.label for thing in things]
    if all(labels) and len(set(labels)) == len(labels):
        return labels
    texts = (name for name, value in things[0].record.items() if isinstance(value, str | list) and not is_label(name))
    counts = {name: len({str(each.record.get(name)) for each in things}) for name in texts}
    names = [n for n in counts if counts[n] == len(things)][:1] or [n for n in counts if counts[n] > 1][:SHOWN_FIELDS]
    cells = ([show_value(thing.record.get(name), CELL_CHARACTERS) for name in names] for thing in things)
    return [
        (thing.label or str(thing.id)) + (f" ({', '.join(own)})" if own else "")
        for thing, own in zip(things, cells, strict=True)
    ]


def _describe(thing: Thing, names: list[str]) -> str:
    fields = [(n, v) for n in names if (v := thing.record.get(n)) not in (None, thing.label)][:SHOWN_FIELDS]
    cells = (
        show_value(value, CELL_CHARACTERS)
        if isinstance(value, str | list) and not TIMESTAMP.fullmatch(str(value))
        else f"{name.partition('.')[0]} {show_value(value, 20)}"
        for name, value in fields
    )
    return ", ".join(filter(None, [show_value(thing.label, CELL_CHARACTERS), *cells])) or str(thing.id)
