"""Checks what an answer says is going to happen, and why. Models add an email, a refund or a cause of their own."""

import re

from apps.core.embeddings.words import list_stems
from apps.inference.answers.checks.actions import is_request
from apps.inference.answers.checks.claims import NAMED
from apps.inference.answers.checks.evidence import Evidence
from apps.inference.answers.checks.statements import Problem, Statement
from apps.inference.text import to_json

# Only in English, since the words are compared with those of results and commands.
PROMISE = re.compile(
    r"(?:\bwill|'ll|\bshould)(?: also| then| \w+ly| soon)? "
    r"(?=receive|get (?:a|your|back|in touch)|hear|contact|reach out|"
    r"(?:send|e-?mail|notify|call) you|be (?:sent|e-?mailed|notified|contacted|in touch|refunded|credited|processed)|"
    r"be \w+ed (?:once|as soon as) )"
)
OFFER = re.compile(r"\b(?:if|can|could)\b")
CAUSE = re.compile(r"(?<!\bis )(?<!\bare )(?<!\bwas )\bdue to |\bbecause (?!i |we )")
INTENDED = re.compile(
    r"\b(?:i|we)(?:'ll| will| am going to)(?: now| go ahead and)? (\w+)|\bwill be (?:\w+ly )?(\w+ed)\b"
)
CONDITION = re.compile(r"\b(?:if|once|when|after|unless|as soon as|provided)\b")
# What a supposed action would cost or bring.
TERMS = re.compile(
    r"(?:\bwill|\bwould|'ll|'d)\b[^.,]{0,30}?\b(refund|fee|penalt|reimburs|(?<=amount )back|(?<=money )back)"
)
DAY = re.compile(r"\b(?:\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?,) \d{4}\b")
READ_CHARACTERS = 20_000


def find_promise(statement: Statement, evidence: Evidence) -> Problem | None:
    """One of which half the words are nowhere in the results, the instructions or what the commands are said to do."""
    folded, steps = statement.folded, [step for _, step in evidence.steps]
    promise, cause, terms = PROMISE.search(folded), CAUSE.search(folded), TERMS.search(folded)
    promise = None if promise and OFFER.search(folded, 0, promise.start()) else promise
    # A team does get in touch about what waits for it.
    if statement.is_question or not (promise or cause or terms) or any(s.outcome == "pending" for s in steps):
        return None
    if any(map(evidence.holds_passages, steps)):
        return None
    texts = [evidence.conversation.instructions, *(f"{to_json(step.value)} {step.error}" for step in steps)]
    described = [*texts, *(each.description for each in evidence.functions)]
    if terms and terms[1].replace("back", "refund") not in _join(described).lower():
        return Problem("promised", statement.text[terms.start() :].strip())
    texts += [each.description for each in evidence.functions if any(each.name == step.name for step in steps)]
    # Why a call was made, or has failed, is often said in other words than the visitor's or the error's.
    if not (claim := promise or (cause if all(s.outcome == "done" and not s.is_write for s in steps) else None)):
        return None
    texts += [] if promise else [evidence.question.text, *(to_json(step.arguments) for step in steps)]
    # A date is held against the results by its value.
    known, words = set(list_stems(_join(texts))), set(list_stems(DAY.sub("", folded[claim.end() :])))
    is_made_up = len(words - known) >= len(words & known) if promise else len(words - known) > 2 * len(words & known)
    return Problem("promised", statement.text[claim.start() :].strip()) if is_made_up else None


def find_empty_intention(statement: Statement, evidence: Evidence) -> Problem | None:
    """Such as "I will cancel it", said of what the visitor has just asked for, in a turn that offers no write."""
    if statement.is_question or CONDITION.search(statement.folded):
        return None
    if any(step.is_write or evidence.holds_passages(step) for step in evidence.conversation.current.steps):
        return None
    for match in INTENDED.finditer(statement.folded):
        actions = (action for action, verbs in NAMED.items() if verbs.match(match[1] or match[2]))
        if any(is_request(evidence.question.folded, action, "en") for action in actions):
            return Problem("undone", statement.text[match.start() : match.end()])
    return None


def _join(texts: list[str]) -> str:
    return " ".join(text[:READ_CHARACTERS] for text in texts)
