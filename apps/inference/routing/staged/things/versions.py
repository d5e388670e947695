"""Tells apart things that differ in their options, such as size and colour, by the values that a message spells out."""

import re
from collections import defaultdict
from collections.abc import Sequence

from apps.core.embeddings.words import STOP_WORDS
from apps.inference.routing.staged.things.records import is_label, stem
from apps.inference.routing.staged.things.things import Thing
from apps.inference.routing.staged.verbs import is_order
from apps.inference.values.folding import fold

CLAUSE_END = re.compile(r"[.;!?]\s|\n|\band (?=(?:the|my)\b)")
NEXT_REQUEST = re.compile(r"(?i)\b(?:and|then|also),? (?=(\w+ \w+ ))")
LEAVES_OUT = re.compile(r"(?i)\?|n.t\b|\b(?:not|never|but|except|keep\w*|than|instead|if|all|rest|others?)\b")
BECOMES = re.compile(r" (?:to|for|into|with) ")
# Or "I'm" would ask for size M.
CONTRACTION = re.compile(r"'\w+")
VALUE_CHARACTERS = 40
MESSAGE_CHARACTERS = 1500


def find_described(things: Sequence[Thing], text: str) -> Thing | None:
    """Among things of one name, the one that has every option of theirs that the text gives."""
    spelt = _spell(text)
    said = [{pair for pair in _list_options(thing).items() if pair[1] in spelt} for thing in things]
    return _find_fullest(things, said) if len({thing.label for thing in things}) == 1 else None


def list_named(things: Sequence[Thing], message: str) -> list[Thing]:
    """Those that a plain request lists by name. Empty if it may mean others too, or any is in doubt."""
    if LEAVES_OUT.search(message) or any(map(is_order, NEXT_REQUEST.findall(message))):
        return []
    by_name, named = defaultdict(list), list[Thing]()
    for thing in things:
        by_name[_spell(thing.label)].append(thing)
    for clause in CLAUSE_END.split(message[:MESSAGE_CHARACTERS]):
        spelt = _spell(clause)
        names = [name for name in by_name if name.strip() and name in spelt]
        for name in (each for each in names if not any(each in other for other in names if other != each)):
            about = BECOMES.split(spelt[spelt.index(name) :])[0]
            if not (found := find_described(by_name[name], about) if by_name[name][1:] else by_name[name][0]):
                return []
            named += [found] * all(found is not each for each in named)
    return named


def find_replacement(old: Thing, things: Sequence[Thing], message: str) -> Thing | None:
    """The one that differs from the old in all that the visitor has asked for, and in nothing else."""
    before, name = _list_options(old), _spell(old.label)
    clauses = [_spell(each) for each in CLAUSE_END.split(message[:MESSAGE_CHARACTERS])]
    # Of two things by one name, each has its own clause.
    own = [each for each in clauses if name.strip() and name in each] or [" ".join(clauses)]
    spelt = max(
        own, key=lambda each: sum(value in BECOMES.split(each.partition(name)[2])[0] for value in before.values())
    )
    changes = [{(n, v) for n, v in _list_options(thing).items() if v != before.get(n, v)} for thing in things]
    said = [{pair for pair in each if pair[1] in spelt} for each in changes]
    best = _find_fullest(things, [each if each == all_ else set() for each, all_ in zip(said, changes, strict=True)])
    # Or what they want is out of stock, and this is only a step toward it.
    wanted = {value for each in said for _, value in each}
    return (
        best if best and all(any(value in each for each in _list_options(best).values()) for value in wanted) else None
    )


def _find_fullest(things: Sequence[Thing], said: list[set[tuple[str, str]]]) -> Thing | None:
    everything = set().union(*said)
    fullest = [thing for thing, own in zip(things, said, strict=True) if own and own == everything]
    return fullest[0] if len(fullest) == 1 else None


def _list_options(thing: Thing) -> dict[str, str]:
    texts = (
        (n, v)
        for n, v in thing.record.items()
        if isinstance(v, str) and not is_label(n) and v.lower() not in STOP_WORDS
    )
    return {name: _spell(value) for name, value in texts if len(value) <= VALUE_CHARACTERS and _spell(value).strip()}


def _spell(text: str) -> str:
    """So that one is in another only as whole words: "15 inch" for "15-inch"."""
    return " ".join(["", *map(stem, re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", CONTRACTION.sub("", fold(text)))), ""])
