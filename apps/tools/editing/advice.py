"""Finds the descriptions that will lead a model to the wrong command, or to none."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil

from apps.tools.specs import Command

MIN_WORDS = 4
# The share of their words that two descriptions have in common, from which they count as near-twins.
TWIN_OVERLAP = 0.8
FILLER = frozenset(["a", "an", "the", "of", "for", "to", "and", "or", "this", "that", "is", "are", "it", "its", "be"])
MANDATORY = re.compile(
    r"\b(?:should|always|needs? to|has to|required to|ought to) (?:always )?(?:be )?(?:call|use|run|invok)\w*"
    r"|\b(?:call|use|run) (?:this|it)(?: \w+)? (?:first|before|whenever|every time)\b"
)
ISE_STEMS = (
    "anonym|apolog|author|capital|categor|central|custom|digit|emphas|final|initial|item|local|maxim|memor|minim"
    "|monet|normal|optim|organ|personal|priorit|random|real|recogn|sanit|serial|special|standard|summar|synchron"
    "|token|util|visual"
)
# Each British pattern, and its American spelling.
SPELLINGS = [
    (re.compile(pattern), american)
    for pattern, american in {
        rf"((?:un|re|de)?(?:{ISE_STEMS}))is(e[sdr]?|ing|ations?)": r"\1iz\2",
        r"(anal|paral)ys(e[dr]?|ing)": r"\1yz\2",
        r"(behavi|col|fav|flav|harb|hon|hum|lab|neighb)our(\w*)": r"\1or\2",
        r"(cent|fib|lit|theat|(?:kilo|centi|milli)?met)re(s?)": r"\1er\2",
        r"(cancel|label|model|travel)l(ed|ing|ers?)": r"\1\2",
        r"(licen|defen|offen)ce(s?)": r"\1se\2",
        r"catalogue(s?)": r"catalog\1",
        r"programme(s?)": r"program\1",
        r"cheque(s?)": r"check\1",
        r"enquir(\w+)": r"inquir\1",
        r"(fulfil|enrol|instal)(|s|ments?)": r"\1l\2",
        r"tyre(s?)": r"tire\1",
        r"grey": "gray",
    }.items()
]


def advise(commands: Sequence[Command]) -> dict[str, list[str]]:
    """Advice by command name, for the switched-on commands that need any."""
    commands = [command for command in commands if command.enabled]
    words = {command.name: re.findall(r"\w+", command.description.lower()) for command in commands}
    american = _find_american_spellings({word for found in words.values() for word in found})
    twins = _find_twins({c.name: frozenset(words[c.name]) - FILLER for c in commands if not c.examples})
    advice = {c.name: _advise_on(c, words[c.name], american, twins.get(c.name)) for c in commands}
    return {name: notes for name, notes in advice.items() if notes}


def _advise_on(command: Command, words: list[str], american: dict[str, str], twin: str | None) -> list[str]:
    if not words:
        return ["Add a description. The model picks a command by its name and description alone."]
    notes = []
    # Chinese, Japanese and Thai put no spaces between words.
    if len(words) < MIN_WORDS and len(command.description.encode()) < 30:
        notes.append("The description is very short. Say what the command does and when to use it, in visitors' words.")
    if twin:
        notes.append(
            f"The description is nearly the same as that of {twin}. Say what sets them apart, or add examples."
        )
    for word in dict.fromkeys(words):
        if word in american and american[word] not in words:
            notes.append(f'Write "{american[word]}" as well as "{word}". Models tend to think in American spelling.')
    if "must" not in words and MANDATORY.search(command.description.lower()):
        notes.append('If this call is mandatory, say "must", as in "This must be used for any question about orders."')
    return notes


def _find_american_spellings(words: set[str]) -> dict[str, str]:
    matches = ((pattern.fullmatch(word), american) for pattern, american in SPELLINGS for word in words)
    return {match[0]: match.expand(american) for match, american in matches if match}


def _find_twins(words: dict[str, frozenset[str]]) -> dict[str, str]:
    """For each command that has near-twins, one of them.

    Two sets that overlap this much share one of their rarest few words, so only such pairs are compared.
    """
    counts = Counter(word for found in words.values() for word in found)
    by_word: dict[str, list[str]] = defaultdict(list)
    rarest = {}
    for name, found in words.items():
        rarest[name] = sorted(found, key=lambda w: (counts[w], w))[: len(found) - ceil(TWIN_OVERLAP * len(found)) + 1]
        for word in rarest[name]:
            by_word[word].append(name)
    twins = {}
    for name, found in words.items():
        for other in (other for word in rarest[name] for other in by_word[word] if other != name):
            shared = len(found & words[other])
            if shared >= TWIN_OVERLAP * (len(found) + len(words[other]) - shared):
                twins[name] = other
                break
    return twins
