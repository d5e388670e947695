"""The reads that code can find by itself, from the names of functions' parameters and of results' fields."""

from collections.abc import Sequence
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Choice, Function, Intent, Step
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.records import is_identifier, is_label, list_stems, read_reply

MAX_FINDERS = 4
CLUE_NAMES = {"email": ("email", "mail"), "phone": ("phone", "telephone"), "words": ("name", "query", "q", "search")}


def takes_id(listing: Listing) -> bool:
    return any(map(is_identifier, listing.outline["required"]))


def find_reader(arguments: dict[str, Any], reads: Sequence[Listing]) -> Choice | None:
    """The read that takes just these ids, and of several the plainest."""
    ids = set(filter(is_identifier, arguments))
    readers = [each for each in reads if ids & (needs := set(each.outline["required"])) and needs <= arguments.keys()]
    reader = min(readers, key=_measure, default=None)
    if reader is None:
        return None
    return Choice(reader.function.name, {name: arguments[name] for name in reader.outline["required"]})


def list_details(step: Step, reads: Sequence[Listing]) -> tuple[list[Choice], bool]:
    """Where a search found one thing, the reads that need only its ids, and whether it gave no more than a name."""
    reading = read_reply(step.value)
    rows = [row for table in reading.tables.values() for row in table] or [reading.record]
    ids = {name: value for name, value in rows[0].items() if is_identifier(name) and name not in step.arguments}
    if len(rows) > 1 or any(map(is_identifier, step.arguments)):
        return [], False
    readers = [each for each in reads if set() < set(each.outline["required"]) <= ids.keys()]
    readers.sort(key=_measure)
    calls = [Choice(each.alias, {name: ids[name] for name in each.outline["required"]}) for each in readers]
    return calls[:MAX_FINDERS], all(is_identifier(name) or is_label(name) for name in rows[0])


def search_for(clue: str, kind: str, finders: Sequence[Listing]) -> Choice | None:
    """The search for a name, an address or a number that the visitor gave in the place of an id."""
    for listing in finders:
        names = (name for name in listing.outline["properties"] if spell_out(name).split()[-1] in CLUE_NAMES[kind])
        if (name := next(names, None)) and set(listing.outline["required"]) <= {name}:
            return Choice(listing.alias, {name: clue})
    return None


def list_finders(reads: Sequence[Listing], intent: Intent, wanted: Function) -> list[Listing]:
    """Reads that are about the things whose ids are missing, and that do not need those ids themselves."""
    ids = set(filter(is_identifier, intent.missing))
    subject = list_stems(" ".join(ids)) - list_stems("id number index reference new")
    subject = subject or list_stems(wanted.name) & list_stems(wanted.description) or list_stems(wanted.name)

    def rate(listing: Listing) -> int:
        function = listing.function
        shared = sum(bool(subject & list_stems(text)) for text in (function.name, function.description[:300]))
        return shared if ids and ids.isdisjoint(listing.outline["required"]) else 0

    best = max(map(rate, reads), default=0)
    return [each for each in reads if best and rate(each) == best][:MAX_FINDERS]


def find_unknown_code(step: Step) -> str:
    """The id that a read was refused for, unless it is a number, which any other kind of thing could have too."""
    codes = [value for name, value in step.arguments.items() if is_identifier(name) and isinstance(value, str)]
    is_unknown = step.outcome == "failed" and not step.is_write and " 404" in step.error
    return codes[0] if is_unknown and len(codes) == 1 and not codes[0].isdigit() else ""


def was_mistaken(step: Step, steps: Sequence[Step]) -> bool:
    """Whether it looked for an id in the wrong place, and another call has found it."""
    code = find_unknown_code(step)
    return bool(code) and any(each.outcome == "done" and code in each.arguments.values() for each in steps)


def _measure(listing: Listing) -> tuple[int, int]:
    """The plainest read of a thing has the fewest parameters, and then the shortest name."""
    return len(listing.outline["properties"]), len(listing.function.name)
