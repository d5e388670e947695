"""The words that the visitor reads. They are written in a prompt with no functions, which has this turn's results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apps.core.embeddings.words import spell_out
from apps.inference.answers.phrases import say
from apps.inference.answers.verifying import write_verified
from apps.inference.conversation import Exchange, Intent, Step
from apps.inference.routing.arguments import ask_for, visible_arguments
from apps.inference.routing.staged.deciding import Decision
from apps.inference.routing.staged.intents import list_asked_for, list_final, list_latest, list_open, list_waiting
from apps.inference.routing.staged.prompts.calls import FREE_GRAMMAR, QUESTION_GRAMMAR, TEXT_GRAMMAR
from apps.inference.routing.staged.prompts.questions import EARLIER, QUESTIONS, list_cases, quote_earlier
from apps.inference.routing.staged.prompts.results import show_result, show_value
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.kinds import PEOPLE, find_subject
from apps.inference.routing.staged.things.lookups import SEARCHES, was_mistaken
from apps.inference.routing.staged.things.records import list_stems
from apps.inference.routing.transcript import fit_conversation, size_of, system_message
from apps.inference.servers.client import get_reply, stream_reply
from apps.inference.servers.protocols.messages import Message, Prompt
from apps.inference.text import neutralise
from apps.inference.values.language import name_language

QUESTION_TOKENS = 48
NAMED_FUNCTIONS = 20
MAX_SHOWN = 4
DATED = re.compile(r"(?i)\b\d{4}-\d\d-\d\d\b|\b(?:date|today|day)\b")
ABILITIES = "You can: {names}."
DOUBT = "If nothing above gives the answer, say that you do not know."
IN_LANGUAGE = "Reply in {language}."
CORRECTION = "Use few words, and no date or figure that is not in the data. Do not say that you did anything more."
EXPLAIN = "Say in one sentence why it failed."
CONFIRM = "Tell the user in one sentence what was done."
ONLY = "Answer only this: {question}"
ASK = "Ask for the {names}, in one short question."
# A small model cannot be trusted to admit these, so they are not left to it.
ADMITTED = ("failed", "not_found", "pending", "declined", "rejected", "expired", "dropped", "unknown")


def answer(sheet: Sheet, decision: Decision) -> Iterator[str]:
    conversation, language = sheet.conversation, sheet.language
    current = replace(conversation.current, intents=[*conversation.current.intents, *decision.intents])
    intent = next(iter(list_open(current.intents)), None)
    steps = _choose_steps(sheet, current, intent)
    writer = Writer(sheet, current)
    if not conversation.is_for_visitor:
        yield from writer.write(list_final(current.steps))
        return
    if decision.plan.is_unserved and not (steps or _may_know(sheet)):
        yield say("cannot", language)
        return
    if decision.plan.is_chat and conversation.history and writer.is_bound:
        # Left to itself, a small model answers "no thanks" with a promise to cancel.
        yield say("welcome", language)
        return
    unanswered = [step for step in steps if _is_unanswered(sheet, step)]
    if unanswered and unanswered == steps and not (intent or conversation.may_generalise or _may_know(sheet)):
        yield say("no_answer", language)
        return
    steps = [step for step in steps if step not in unanswered]
    lost = [step for step in steps if step.outcome == "failed" and " 404" in step.error]
    outcomes = {"not_found" if step in lost else step.outcome for step in steps}
    admissions = [say(outcome, language) for outcome in ADMITTED if outcome in outcomes]
    admissions += dict.fromkeys(step.error for step in steps if step.outcome == "refused")
    told = [step for step in steps if step.outcome in ("done", "failed") and step not in lost]
    if admissions:
        yield " ".join(admissions) + " " * bool(told or intent)
    if told or not (admissions or intent):
        note = _choose_note(current, told, len(told) < len(steps) or intent is not None)
        earlier = []
        if not (steps or decision.plan.is_chat or conversation.may_generalise):
            earlier, note = _list_last_results(sheet), DOUBT
        yield from (text for text in writer.write(told, note, earlier) if text.strip() not in admissions)
    if intent and not any(step not in list_asked_for(current) for step in steps):
        yield " " * bool(told) + writer.ask(intent, decision)


def _choose_steps(sheet: Sheet, current: Exchange, intent: Intent | None) -> list[Step]:
    """Those that the answer is about. A lookup is among them only if the request ended there."""
    steps = [step for step in list_asked_for(current) if not was_mistaken(step, current.steps)]
    if intent and (lookups := [step for step in list_final(current.steps) if step not in steps]):
        last, function = lookups[-1], sheet.functions.get(intent.name)
        if last.outcome != "done" or (function and not function.is_write and find_subject(last.name) not in PEOPLE):
            return [*steps, last]
    # A search that led to a further read is of no more interest.
    return [s for s in steps if s is steps[-1] or s.outcome != "done" or not _led_on(s, steps[-1], current)][
        -MAX_SHOWN:
    ]


def _led_on(step: Step, last: Step, current: Exchange) -> bool:
    if step.is_write or last.is_write or last.outcome != "done":
        return False
    if step.name == last.name and last.arguments.items() < step.arguments.items():
        return True
    said = current.message.casefold()
    return any(
        str(value).casefold() not in said and str(value) in str(step.value) and find_subject(step.name) not in PEOPLE
        for value in last.arguments.values()
    )


def _find_dropped_search(step: Step, steps: Sequence[Step]) -> str:
    """What was searched for in vain, if this is the same read without it."""
    narrower = (each for each in steps if each.name == step.name and step.arguments.items() < each.arguments.items())
    return " ".join(
        str(v) for each in narrower for n, v in each.arguments.items() if n in SEARCHES and n not in step.arguments
    )


def _is_unanswered(sheet: Sheet, step: Step) -> bool:
    function = sheet.functions.get(step.name)
    return bool(function and function.is_knowledge) and step.outcome == "done" and not step.value


def _choose_note(current: Exchange, told: Sequence[Step], is_partial: bool) -> str:
    reads = {step.name for step in told if not step.is_write}
    if told and all(step.outcome == "failed" for step in told):
        return EXPLAIN
    if told and not reads:
        return CONFIRM
    questions = dict.fromkeys(
        each.request for each in list_latest(current.intents) if each.name in reads and each.request
    )
    return ONLY.format(question=" ".join(questions)) if is_partial and questions else ""


def _list_last_results(sheet: Sheet) -> list[Step]:
    """A follow-up that needs no call is about them."""
    lists = (list_asked_for(exchange) for exchange in reversed(sheet.conversation.history[-2:]))
    return next((done for steps in lists if (done := [step for step in steps if step.outcome == "done"])), [])[-2:]


def _may_know(sheet: Sheet) -> bool:
    """Whether a request that no function serves may still have an answer."""
    conversation = sheet.conversation
    shared = list_stems(conversation.current.message) & list_stems(conversation.instructions)
    return conversation.may_generalise or len(shared) > 2


class Writer:
    def __init__(self, sheet: Sheet, current: Exchange) -> None:
        self._sheet, self._round, self._conversation, self._current = sheet, sheet.round, sheet.conversation, current
        self.is_bound = (
            bool(sheet.listings) and self._conversation.is_for_visitor and not self._conversation.may_generalise
        )

    def write(self, steps: Sequence[Step], note: str = "", earlier: Sequence[Step] = ()) -> Iterator[str]:
        round_, conversation = self._round, self._conversation
        grammar = TEXT_GRAMMAR if self.is_bound else FREE_GRAMMAR if self._sheet.listings else ""

        shown: list[str] = []

        def write(correction: str) -> Iterator[str]:
            if correction and shown:
                return
            # Told which sentence was wrong, a small model writes it again.
            messages = self.write_prompt(steps, earlier, note, correction and CORRECTION)
            prompt = Prompt(messages, max_tokens=round_.reply_tokens, grammar=grammar)
            reply = yield from stream_reply(round_.model.writer, prompt, "answer", round_.stages)
            if not reply.text and conversation.is_for_visitor:
                yield say("rephrase", self._sheet.language)

        functions = [listing.function for listing in self._sheet.listings]
        for text in write_verified(write, conversation=conversation, stages=round_.stages, functions=functions):
            shown.append(text)
            yield text

    def ask(self, intent: Intent, decision: Decision) -> str:
        """In the model's words, provided that they are a question and no more."""
        language, unknown = self._sheet.language, decision.unknown
        if unknown.options:
            return say("ask_which", language, options=list(dict.fromkeys(unknown.options)))
        if not intent.missing:
            return ask_for((), language)
        missing = [spell_out(name) for name in intent.missing]
        if unknown.terms:
            # A visitor knows their email address sooner than their customer id.
            is_theirs = list_stems(missing[0]) & PEOPLE or find_subject(intent.name) in PEOPLE
            missing[0] = " or ".join([*missing[: not is_theirs], *unknown.terms])
        messages = self.write_prompt((), (), ASK.format(names=" and the ".join(missing)))
        prompt = Prompt(messages, max_tokens=QUESTION_TOKENS, grammar=QUESTION_GRAMMAR)
        text = get_reply(self._round.model.writer, prompt, "ask", self._round.stages).text.strip()
        said = f"{self._current.message} {intent.arguments}"
        is_question = text.endswith(("?", "\uff1f", "\u061f")) and all(
            w in said for w in list_stems(text) if w.isdigit()
        )
        return text if is_question else ask_for(missing, language)

    def write_prompt(self, steps: Sequence[Step], earlier: Sequence[Step], *notes: str) -> list[Message]:
        sheet, conversation = self._sheet, self._conversation
        names = ", ".join(map(spell_out, sheet.functions)) if len(sheet.functions) <= NAMED_FUNCTIONS else ""
        rules = (names and ABILITIES.format(names=names), QUESTIONS["answer"]["task"]) if self.is_bound else ()
        system = system_message(self._round.model.writer, conversation.instructions, *rules)
        start = [system, *(list_cases("answer") if self.is_bound else ())]
        # After results in English, a small model drifts into it.
        is_foreign = sheet.language != "en" and conversation.is_for_visitor
        language = IN_LANGUAGE.format(language=name_language(sheet.language)) if is_foreign else ""
        shown, before = self._show(steps), self._show(earlier)
        # In the fixed part, the date would have it all read again each day.
        today = sheet.today if not self.is_bound or DATED.search(f"{shown} {before} {self._current.message}") else ""
        note = " ".join(filter(None, (today, sheet.clock, *notes, language)))
        speaker = "User: " * self.is_bound
        text = f"{EARLIER}{shown}{speaker}{sheet.note_days(self._current.message)}"
        last = quote_earlier(f"{text}\n({note})" if note else text, before)

        def render(exchange: Exchange, *_: int) -> list[Message]:
            said = (("user", speaker + exchange.message), ("assistant", exchange.answer or "..."))
            return (
                [last] if exchange is conversation.current else [{"role": r, "content": neutralise(t)} for r, t in said]
            )

        return [*start, *fit_conversation(conversation, self._round.room_bytes - size_of(start), render)]

    def _show(self, steps: Sequence[Step]) -> str:
        conversation = self._conversation
        requests = (each.request for each in list_latest(self._current.intents))
        earlier = (exchange.message for exchange, _ in list_waiting(conversation)[:1])
        question = " ".join([self._current.message, *requests, *earlier])
        shown = []
        for step in steps:
            arguments = visible_arguments(step.name, step.arguments, conversation)
            given = ", ".join(f"{spell_out(name)} {show_value(value, 80)}" for name, value in arguments.items())
            has_ids, search = not conversation.is_for_visitor, _find_dropped_search(step, self._current.steps)
            result = show_result(step, question, conversation.now.date(), has_ids=has_ids, search=search)
            shown.append(f"Data from {spell_out(step.name)}{given and f' ({given})'}:\n{result}\n\n")
        return "".join(shown)
