"""Finds where a sentence says that something was done, and where a message asks for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from apps.inference.answers.checks.statements import Statement
from apps.inference.values.vocabulary import NEVER, join, load_patterns, load_vocabulary

CLAUSE_END = re.compile(
    r"[,;、。\u060c!\u2014]|(?<!\d)[.:]|\s[-\u2013]\s|\b(?:but|so|and (?=i\b|we\b)|pero|mais|aber)\b"
)
CONTRAST = re.compile(r";|\b(?:but|however|while|whereas|pero|mais|aber|mas|ma|maar)\b")
GAP = r"(?:[^,;.!?]|[.,](?=\d)){0,80}?(?<!\w)"
MAIL = re.compile(r"\b(?:e-?mail|sms|correo|courriel|mail)\b|メール|邮件|письмо")
NEAR = 200
YES = re.compile(r"\W*yes\b")
ASKS_IF_DONE = re.compile(r"\b(?:is|was|has) (?:it|that|my \w+) (?:been |now |already )*(\w+)(?: now| yet)?\W*$")


@dataclass(frozen=True, slots=True)
class Claim:
    action: str
    # "own": "I have cancelled it". "state": "it has been cancelled". "history": "it was cancelled".
    voice: str
    text: str
    verb: str
    # The part of the sentence that it covers.
    span: range


@dataclass(frozen=True, slots=True)
class Wording:
    """One language's part of actions.toml."""

    # Finds any verb, which most sentences lack.
    hint: re.Pattern[str]
    voices: dict[str, re.Pattern[str]]
    # Earlier in its clause, these make it a denial or a condition.
    unless: re.Pattern[str]
    # After the verb, this makes it about the answer's own words.
    harmless: re.Pattern[str]
    # Makes it about the visitor's affairs, and not the world's.
    yours: re.Pattern[str]
    # In the visitor's message, asks after an action rather than for it.
    asks_after: re.Pattern[str]
    requests: dict[str, re.Pattern[str]]


def find_claims(statement: Statement) -> Iterator[Claim]:
    # A model may answer in English whatever it was asked in.
    for language in dict.fromkeys((statement.language, "en")):
        wording = load_wording(language)
        for voice, pattern in wording.voices.items() if wording.hint.search(statement.folded) else ():
            for match in pattern.finditer(statement.folded):
                if _is_asserted(match, statement, wording, is_declared=(voice, language) == ("own", "en")):
                    yield _read_claim(match, voice, statement.text)


def find_assent(statement: Statement, question: Statement) -> Iterator[Claim]:
    """A "yes" to "is it cancelled?" says that it is, whatever follows. Only in English."""
    if not (YES.match(statement.folded) and (asked := ASKS_IF_DONE.search(question.folded[-NEAR:]))):
        return
    done = Statement(f"It has been {asked[1]}.", "en", statement.now)
    for claim in find_claims(done):
        yield replace(claim, text=f"Yes, {asked[1]}", span=range(len(statement.text)))


def is_request(folded: str, action: str, language: str) -> bool:
    wording = load_wording(language)
    return (
        action in wording.requests
        and bool(wording.requests[action].search(folded))
        and not wording.asks_after.search(folded)
    )


def _is_asserted(match: re.Match[str], statement: Statement, wording: Wording, *, is_declared: bool) -> bool:
    """`is_declared` if the order of its words shows that it is no question."""
    folded = statement.folded
    lead = CLAUSE_END.split(folded[max(match.start() - NEAR, 0) : match.start()])[-1]
    if statement.is_question and not CLAUSE_END.search(folded, match.end()) and (lead.strip() or not is_declared):
        return False
    return not (wording.unless.search(lead + match[0]) or wording.harmless.fullmatch(folded.rstrip(), match.end()))


def _read_claim(match: re.Match[str], voice: str, sentence: str) -> Claim:
    group = next(name for name, text in match.groupdict().items() if text)
    action = group.partition("_")[0]
    turns = [0, *(each.start() for each in CONTRAST.finditer(match.string)), len(match.string)]
    span = range(
        max(each for each in turns if each <= match.start()), min(each for each in turns if each >= match.end())
    )
    is_mail = action == "send" and MAIL.search(match.string, span.start, span.stop)
    return Claim(
        "mail" if is_mail else action, voice, sentence[match.start() : match.end()].strip(), match[group], span
    )


@cache
def load_wording(language: str) -> Wording:
    entry, words = load_patterns(Path(__file__).with_name("actions.toml")).get(language, {}), load_vocabulary(language)
    verbs: dict[str, str] = entry.get("verbs", {})
    requests: dict[str, str] = entry.get("requests") or {action: _list_roots(each) for action, each in verbs.items()}
    tables, numbers = {"V": verbs, "B": {action: rf"(?:{each})\w*" for action, each in requests.items()}}, count()

    def name_groups(slot: re.Match[str]) -> str:
        return join([f"(?P<{action}_{next(numbers)}>{each})" for action, each in tables[slot[0]].items()])

    voices = {voice: entry[voice].replace("GAP", GAP) for voice in ("own", "state", "history") if voice in entry}
    # Elsewhere, a question or a verb in the past asks after an action.
    asks_after = rf"\?|\b{join([*verbs.values()])}\b" if not words.is_unspaced else r"\?"
    return Wording(
        hint=re.compile(join([*verbs.values(), entry.get("hint", NEVER)])),
        voices={voice: words.compile(re.sub("[VB]", name_groups, each)) for voice, each in voices.items()},
        unless=words.compile(entry.get("unless", NEVER)),
        harmless=re.compile(entry.get("harmless", NEVER)),
        yours=words.compile(entry.get("yours", NEVER)),
        asks_after=words.compile(entry["asks_after"]) if "asks_after" in entry else re.compile(asks_after),
        requests={action: words.compile(rf"(?:{each})\w*") for action, each in requests.items()},
    )


def _list_roots(participles: str) -> str:
    """The start of each verb, which its other forms share."""
    plain = re.sub(r"\(\?[^()]*\)\??", "", participles)
    starts = (re.match(r"(?:ge)?(\w{2,5})", each) for each in plain.split("|"))
    return join([start[1] for start in starts if start])
