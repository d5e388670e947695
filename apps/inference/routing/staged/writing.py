"""Has the model put results into words, in a prompt that has this turn's results and no functions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from apps.core.embeddings.words import spell_out
from apps.inference.answers.phrases import say
from apps.inference.answers.verifying import write_verified
from apps.inference.asking.questions import EARLIER, QUESTIONS, list_cases, quote_earlier
from apps.inference.conversation import Conversation, Exchange, Step
from apps.inference.routing.arguments import visible_arguments
from apps.inference.routing.staged.intents import list_latest, list_waiting
from apps.inference.routing.staged.prompts import receipts, vacancies
from apps.inference.routing.staged.prompts.calls import FREE_GRAMMAR, TEXT_GRAMMAR, write_opening
from apps.inference.routing.staged.prompts.results import NONE_LEFT, list_tallied, show_result, show_value
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.prompts.tallies import is_tallied
from apps.inference.routing.staged.things.kinds import find_subject
from apps.inference.routing.staged.things.lookups import SEARCHES
from apps.inference.routing.staged.things.naming import name_ids
from apps.inference.routing.staged.things.records import read_reply, stem
from apps.inference.routing.staged.things.referring import IT
from apps.inference.routing.transcript import fit_conversation, size_of, system_message
from apps.inference.servers.client import stream_reply
from apps.inference.servers.protocols.messages import Message, Prompt
from apps.inference.text import neutralise
from apps.inference.values.language import name_language

GREETING_WORDS = 4
NAMED_FUNCTIONS = 20
DATED = re.compile(r"(?i)\b\d{4}-\d\d-\d\d\b|\b(?:date|today|day)\b")
ANY = re.compile(r"(?i)(?:are there |do (?:i|we) have )?any (\w+)(?: (?:on|for) (?:it|that|this)(?: one)?| yet)?\??")
IS_THERE = re.compile(r"(?i)(?:is|are|do you)\b[^,.?]{0,200}\b(?:left|available|in stock)\b[^,.?]{0,200}\??$")
ABILITIES = "You can: {names}."
IN_LANGUAGE = "Reply in {language}."
CORRECTION = "Use few words, and no date or figure that is not in the data. Do not say that you did anything more."
WHAT_WAS_DONE = "What have you just done for me?"
RECOVERED = "It has worked now, so answer from the data."


class Writer:
    def __init__(self, sheet: Sheet, current: Exchange) -> None:
        self._sheet, self._round, self._conversation, self._current = sheet, sheet.round, sheet.conversation, current
        self.is_bound = (
            bool(sheet.listings) and self._conversation.is_for_visitor and not self._conversation.may_generalise
        )

    def write(self, steps: Sequence[Step], note: str = "", earlier: Sequence[Step] = ()) -> Iterator[str]:
        round_, conversation = self._round, self._conversation
        grammar = TEXT_GRAMMAR if self.is_bound else FREE_GRAMMAR if self._sheet.listings else ""
        if self._is_receipt(steps) and self._sheet.language == "en":
            # Left to open as it likes, it may answer that the thing can be done.
            grammar = write_opening("I have")
        elif self.is_bound and self._sheet.language == "en" and any(map(receipts.is_in_doubt, steps)):
            grammar = write_opening("The system reports that")
        elif self.is_bound and len(steps) == 1 and _has_any(steps[0], self._current.message):
            grammar = write_opening("Yes")
        elif self.is_bound and IS_THERE.match(self._current.message) and NONE_LEFT in self._show(steps):
            grammar = write_opening("No")
        elif self.is_bound and len(steps) == 1 and vacancies.wants_each(steps[0], self._question):
            if moments := vacancies.join_moments(steps[0]):
                yield f"{say('found', self._sheet.language)} {moments}."
                return
            grammar = write_opening(say("found", self._sheet.language))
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
        tallied = (
            n for step in (*steps, *earlier) for n in list_tallied(step, self._question, conversation.now.date())
        )
        for text in write_verified(
            write,
            conversation=conversation,
            stages=round_.stages,
            computed=tallied,
            functions=functions,
            may_propose=not self.is_bound,
        ):
            shown.append(text)
            # What it adds to a confirmation is mostly its own idea.
            if self._is_receipt(steps) and len(steps) == 1 and len(text.split()) > GREETING_WORDS:
                yield text.rstrip()
                break
            yield text
        for step in steps if self.is_bound else ():
            if (reference := receipts.find_new_reference(step, self._sheet)) and reference not in "".join(shown):
                gap = "\n\n" if "\n" in "".join(shown) else " "
                yield gap + say("reference", self._sheet.language, reference=reference)

    def _is_receipt(self, steps: Sequence[Step]) -> bool:
        return self.is_bound and bool(steps) and all(map(receipts.is_deed, steps)) and not self.is_asked_more

    @property
    def is_asked_more(self) -> bool:
        return bool(receipts.ASKS_TOO.search(self._question))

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
        # Shown the request, it reports that, whatever was done.
        is_receipt = self._is_receipt(steps)
        message = WHAT_WAS_DONE if is_receipt else self._current.message
        # In the fixed part, the date would have it all read again each day.
        is_dated = DATED.search(f"{shown} {before} {message}") and not is_receipt
        today = sheet.today if not self.is_bound or is_dated else ""
        note = " ".join(filter(None, (today, sheet.clock, *notes, language)))
        speaker = "User: " * self.is_bound
        lead = f"{EARLIER}{shown}{speaker}"
        if is_receipt:
            # With other things in view, it names one of those.
            conversation = replace(conversation, history=[])
        elif self.is_bound and _has_recovered(conversation, steps):
            # With its apology in view, a small model makes it again.
            *history, failed = conversation.history
            conversation, before = replace(conversation, history=history), f"{failed.message} "
            lead, note = f"{shown}{speaker}{EARLIER}", f"{RECOVERED} {note}".strip()
        text = f"{lead}{sheet.note_days(message)}"
        last = quote_earlier(f"{text}\n({note})" if note else text, before)

        def render(exchange: Exchange, *_: int) -> list[Message]:
            said = (("user", speaker + exchange.message), ("assistant", exchange.answer or "..."))
            return (
                [last] if exchange is conversation.current else [{"role": r, "content": neutralise(t)} for r, t in said]
            )

        return [*start, *fit_conversation(conversation, self._round.room_bytes - size_of(start), render)]

    @cached_property
    def _question(self) -> str:
        # The model's wording may name a row that the visitor has not, which would then narrow a count.
        is_plain = self._sheet.language == "en" and is_tallied(self._current.message)
        requests = (each.request for each in list_latest(self._current.intents) if not is_plain)
        earlier = (exchange.message for exchange, _ in list_waiting(self._conversation)[:1])
        return " ".join([self._current.message, *requests, *earlier])

    def _show(self, steps: Sequence[Step]) -> str:
        conversation, question, shown = self._conversation, self._question, []
        for step in steps:
            arguments = visible_arguments(step.name, step.arguments, conversation)
            is_deed = self.is_bound and receipts.is_deed(step) and any(step is each for each in self._current.steps)
            arguments = receipts.name_things(self._sheet, step, arguments) if is_deed else arguments
            given = ", ".join(f"{spell_out(name)} {show_value(value, 80)}" for name, value in arguments.items())
            has_ids, search = not conversation.is_for_visitor, _find_dropped_search(step, self._current.steps)
            search = search or _find_subject_of_talk(step, conversation)
            if is_deed:
                result = receipts.show_deed(step, question)
            else:
                named = step if has_ids else name_ids(self._sheet, step, question)
                result = show_result(named, question, conversation.now.date(), has_ids=has_ids, search=search)
            shown.append(f"Data from {spell_out(step.name)}{given and f' ({given})'}:\n{result}\n\n")
        return "".join(shown)


def _has_any(step: Step, message: str) -> bool:
    """Whether the message asks if there are any of what the list has. A small model may say no to a single row."""
    asked = ANY.fullmatch(message)
    is_found = step.outcome == "done" and bool(read_reply(step.value).tables)
    return asked is not None and is_found and stem(asked[1]) == find_subject(step.name)


def _has_recovered(conversation: Conversation, steps: Sequence[Step]) -> bool:
    """Whether a call that failed or found nothing in the last turn, which got nothing else done, has now worked."""
    last = [step for each in conversation.history[-1:] for step in each.steps]
    names = {step.name for step in last} if all(map(_was_in_vain, last)) else set()
    return any(step.name in names and step.outcome == "done" and not _was_in_vain(step) for step in steps)


def _was_in_vain(step: Step) -> bool:
    reading = read_reply(step.value)
    is_empty = reading.is_list and not (reading.tables or reading.plain_list or step.is_write)
    return step.outcome == "failed" or (step.outcome == "done" and is_empty)


def _find_subject_of_talk(step: Step, conversation: Conversation) -> str:
    """The last answer, if it was from the same list and the message asks more about "it"."""
    message = conversation.current.message
    if not (conversation.history and IT.search(message)) or is_tallied(message):
        return ""
    last = conversation.history[-1]
    is_same = any(each.name == step.name and each.arguments.items() >= step.arguments.items() for each in last.steps)
    return f"{last.answer} {message}" if is_same else ""


def _find_dropped_search(step: Step, steps: Sequence[Step]) -> str:
    """What was searched for in vain, if this is the same read without it."""
    narrower = (each for each in steps if each.name == step.name and step.arguments.items() < each.arguments.items())
    return " ".join(
        str(v) for each in narrower for n, v in each.arguments.items() if n in SEARCHES and n not in step.arguments
    )
