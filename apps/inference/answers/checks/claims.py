"""Checks that what an answer says was done is in the trace."""

import re
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.answers.checks.actions import Claim, find_assent, find_claims, is_request, load_wording
from apps.inference.answers.checks.evidence import Evidence, drop_inner_ids, list_cells
from apps.inference.answers.checks.fields import find_roles, is_named_by
from apps.inference.answers.checks.statements import Problem, Statement
from apps.inference.answers.checks.subjects import Subjects
from apps.inference.conversation import Step
from apps.inference.values.folding import fold
from apps.inference.values.known import NAME_CHARACTERS, Source

# Each kind of action, as the names of commands and the states in results word it.
ACTIONS = {
    "mail": r"e?-?mail|sms|text\b|messag|notif|sen[dt]|resend|invit",
    "send": r"sen[dt]|forward|escalat|notif|submit|contact|report|ship|dispatch|deliver|transit",
    "create": r"creat|open|add(?!r)|new\b|filed?\b|regist|(?:saved?|post|placed?)\b|subscrib|insert|set up",
    "book": r"book|reserv|schedul|order|purchas|buy|rent|appoint",
    "cancel": r"cancel|clos|void|terminat|unsubscrib|resolv",
    "remove": r"delet|remov|eras|clear",
    "change": r"updat|chang|modif|moved?\b|reschedul|renam|edit|reset|assign|"
    r"switch|upgrad|exchang|patch|set\b|merg|enabl|disabl",
    "refund": r"refund|reimburs|return",
    "pay": r"charg|transfer|credit(?! card)|pay|purchas|buy|checkout|paid",
    "finish": r"done|complet|process|confirm|approv|success|succeed|finish|deliver",
}
NAMED = {action: re.compile(rf"\b(?:{pattern})") for action, pattern in ACTIONS.items()}
# The writes that can also do it. One whose name has no known verb can do anything but send mail.
ALSO_BY = {
    "mail": set(),
    "send": {"mail", "create", "pay", "refund", "book", "change"},
    "create": {"book", "send", "pay", "refund", "change", "mail"},
    "book": {"create"},
    "cancel": {"remove"},
    "remove": {"cancel", "change"},
    "change": set(ACTIONS),
    "refund": set(),
    "pay": {"refund"},
    "finish": set(ACTIONS),
}
YES = re.compile(
    r"\W*(?:yes|yeah|yep|yup|sure|correct|go ahead|do it|please do|"
    r"si|oui|ja|sim|tak|evet|да|はい|是的|نعم)\b(?!.*(?:thank|\?.*\?))"
)
# A search finds what could be booked, and not what has been.
SEARCH = re.compile(r"search|find|avail|slot|quote")
# A read's name may begin with one of these, which only look like verbs.
NOUN = re.compile(r"order|booking|reservation|payment|message|report|appointment|shipping|delivery|return|new|open")
NOT_YET = re.compile(r"\b(?:not|un|pending|request|fail|await)|able\b|ing\b")


class ClaimCheck:
    def __init__(self, evidence: Evidence, subjects: Subjects) -> None:
        self.evidence, self.subjects = evidence, subjects

    def find_problem(self, statement: Statement) -> Problem | None:
        checks = (self._is_written, self._is_hearsay, self._is_shown, self._is_implied)
        for claim in (*find_claims(statement), *find_assent(statement, self.evidence.question)):
            if not any(check(claim, statement) for check in checks):
                return Problem("undone", claim.text)
        return None

    def _is_written(self, claim: Claim, statement: Statement) -> bool:
        steps = [(age, step) for age, step in self.evidence.steps if _can_do(step, claim.action)]
        if not steps:
            return False
        # A request that waits for the team, or got no reply, has been sent.
        good = ("done", "pending", "unknown") if claim.action == "send" else ("done",)
        ids = self._list_ids(claim, statement)
        latest = [next((step for _, step in steps if any(each.step is step for each in found)), None) for found in ids]
        if any(latest):
            return all(step.outcome in good for step in latest if step)
        if ids and all(_has_id(step.arguments) for _, step in steps):
            return False
        age = steps[0][0]
        is_done = any(step.outcome in good for each, step in steps if each == age)
        return is_done and ("already" in statement.words or not self._is_requested(claim.action, since=age))

    def _is_hearsay(self, claim: Claim, statement: Statement) -> bool:
        """Whether it repeats the visitor, the instructions or a help page, or is general knowledge."""
        conversation = self.evidence.conversation
        if claim.voice == "own":
            return False
        if any(each.action == claim.action for each in find_claims(self.evidence.question)):
            return True
        if load_wording(statement.language).yours.search(statement.folded) or self._is_requested(claim.action):
            return False
        is_general = conversation.may_generalise and (claim.action != "finish" or claim.voice == "history")
        if is_general or (" " in claim.text and fold(claim.text) in fold(conversation.instructions)):
            return True
        passages = (step.value for step in conversation.current.steps if self.evidence.holds_passages(step))
        return any(claim.verb in fold(str(each)) for each in passages) and not self._list_ids(claim, statement)

    def _is_shown(self, claim: Claim, statement: Statement) -> bool:
        """Whether a result has it as a state."""
        evidence = self.evidence
        if not evidence.steps:
            return False
        subject, is_wanted = self.subjects.find_named(statement), self._is_requested(claim.action)
        # As `assignees` shows that it has been assigned.
        records = (record for each in subject for record in each.source.records)
        keys = (name for record in records for name, cell in record.items() if cell and isinstance(cell, list | dict))
        if (
            claim.voice != "own"
            and not is_wanted
            and any(is_named_by(name[:NAME_CHARACTERS], claim.verb) for name in keys)
        ):
            return True
        for source in evidence.sources["text"] + evidence.sources["date"]:
            if source.origin != "result" or not source.step or source.step.outcome != "done" or not source.value:
                continue
            if evidence.holds_passages(source.step):
                continue
            if source.kind == "text" and isinstance(source.value, str):
                is_told = _tells_state(source, claim, statement)
                # That an order was delivered is nothing that the bot has seen to.
                is_listed = bool(source.records and evidence.find_table(evidence.find_row(source)))
                is_bots = claim.voice == "own" and (claim.action == "finish" or (is_listed and is_wanted))
                is_told &= not is_bots or source.step.is_write
            else:
                # As `cancelled_at` or `is_paid` does.
                name = spell_out(source.field)
                is_told = bool(re.search(r"ed\b|paid|sent|success", name) and NAMED[claim.action].search(name))
                is_told &= (claim.voice != "own" or source.step.is_write) and not (is_wanted and source.kind == "date")
            if is_told and (not (subject and source.records) or any(each.holds(source, evidence) for each in subject)):
                return True
        return False

    def _is_implied(self, claim: Claim, statement: Statement) -> bool:
        """Whether a lookup is enough for it."""
        if claim.voice == "own":
            return False
        if claim.verb in ("done", "all set"):
            steps = self.evidence.conversation.current.steps
            is_asked = any(is_request(self.evidence.question.folded, each, self.evidence.language) for each in ACTIONS)
            return bool(steps) and all(step.outcome == "done" for step in steps) and not is_asked
        # That a record exists shows that it was made.
        if claim.action not in ("create", "book") or self._is_requested(claim.action):
            return False
        if claim.voice == "history" and self.subjects.find_named(statement):
            return True
        reads = (step for _, step in self.evidence.steps if step.outcome == "done" and step.value and not step.is_write)
        names = [name for step in reads if not SEARCH.search(name := spell_out(step.name))]
        return any(NAMED["book"].search(name) or any(is_named_by(name, w) for w in statement.words) for name in names)

    def _is_requested(self, action: str, since: int = 1) -> bool:
        """Whether the visitor has asked for it, or agreed to something, after the turn of this age."""
        conversation = self.evidence.conversation
        texts = [fold(each.message[:1000]) for each in (conversation.current, *reversed(conversation.history))][:since]
        if texts and conversation.history and YES.match(texts[0]):
            return True
        actions = {"finish": list(ACTIONS), "create": ["create", "book"]}.get(action, [action])
        return any(is_request(text, each, self.evidence.language) for text in texts for each in actions)

    def _list_ids(self, claim: Claim, statement: Statement) -> list[list[Source]]:
        """For each id that the claim covers, where it is known."""
        found = []
        for figure in statement.figures:
            is_plain = figure.kind == "number" and not (figure.is_money or figure.is_quantity or figure.is_spelled)
            if figure.value.start in claim.span and (is_plain or figure.kind == "code"):
                sources = drop_inner_ids(self.evidence.known.find(figure.value.value))
                ids = [each for each in sources if "id" in find_roles(each.field)]
                is_meant = (s.origin == "argument" or is_named_by(f"{s.command} {s.field}", figure.label) for s in ids)
                found += [sources] if sources and (figure.is_id or any(is_meant)) else []
        return found


def _can_do(step: Step, action: str) -> bool:
    name = spell_out(step.name)
    able = {action, *ALSO_BY[action]}
    if not step.is_write:
        # Some APIs act on a GET, and a script's writes are out of sight.
        return not NOUN.match(name) and any(NAMED[each].match(name) for each in able - {"finish"})
    named = {each for each, pattern in NAMED.items() if pattern.search(name)}
    if action == "mail":
        return "mail" in named or "reset" in name
    # In `cancelBooking`, the booking is only the object.
    if named & {"cancel", "remove", "change"}:
        named -= {"book", "create", "mail", "pay"}
    return (
        not named
        or bool(named & able)
        or (action in ("cancel", "pay", "refund") and _sets_state(step.arguments, action))
    )


def _sets_state(arguments: dict[str, Any], action: str) -> bool:
    """As `state: "closed"` or `refund: true` does."""
    words = (cell if "state" in find_roles(name) else name for name, cell in list_cells(arguments) if cell)
    return any(NAMED[action].match(spell_out(str(word))) for word in words)


def _has_id(arguments: dict[str, Any]) -> bool:
    return any("id" in find_roles(name) for name, _ in list_cells(arguments))


def _tells_state(source: Source, claim: Claim, statement: Statement) -> bool:
    text = fold(source.value).replace("_", " ")
    if find_roles(source.field) & {"name", "place"}:
        return False
    if text.count(" ") > 1:
        if claim.verb in text and not load_wording("en").unless.search(text):
            return True
        said = Statement(source.value, statement.language, statement.now)
        return any(each.action == claim.action for each in find_claims(said))
    # Every open ticket was created, but not by the assistant.
    if claim.verb == text or NOT_YET.search(text) or (claim.action, claim.voice) == ("create", "own"):
        return claim.verb == text
    is_held = claim.action in ("book", "finish") and re.match("confirmed|booked|reserved|scheduled", text)
    return bool(NAMED[claim.action].match(text) or is_held)
