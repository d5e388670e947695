"""Reads a visitor's reply to a task's question. Code finds the values, and the model only picks among them."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from apps.inference.answers.fitting import cut_text
from apps.inference.answers.phrases import say
from apps.inference.asking.choosing import MESSAGE_BYTES, Question, Reading, choose, choose_surely
from apps.inference.asking.options import Option, Wording
from apps.inference.asking.picking import pick_span
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model
from apps.inference.values.folding import fold
from apps.inference.values.reading import find_values

MAX_FOUND = 10
# Not a size or a model, such as 500ml or A4.
ID = re.compile(r"(?=.*\d)\D.{3,}")
OWN_ADDRESS = re.compile(r"(?i)\b(?:my e-?mail(?: address)?(?: is|:)|i.?m|i am|this is) (\S+@\S+)")
ASKS_FOR_OWN = re.compile(r"(?i)\byour e-?mail\b")
OWN_WORDS = "their own words"


@dataclass(frozen=True, slots=True)
class Reader:
    model: Model
    now: datetime
    language: str
    stages: list[Stage]

    def read_reply(self, question: Question, message: str) -> Reading:
        options = self._list_options(question, message)
        # As when a choice was tapped, or the bare value typed.
        said = fold(message).strip(" .!\n")
        if len(same := [option for option in options if fold(option.label).strip(" .!") == said]) == 1:
            return Reading("answer", [same[0].value] if question.is_many else same[0].value)
        if self._list_ids(message) == {said.removeprefix("#")} and (reading := self._read_bare_id(question, message)):
            return reading
        wording = Wording(question.options, message, self.language)
        if named := wording.list_certain(question.is_many):
            return Reading("answer", named if question.is_many else named[0])
        if question.kind != "text":
            options = wording.list_possible() if question.is_many and question.options else options
            return self._choose("reply", question, options, message)
        reading = choose(self.model, "reply", question, [Option(OWN_WORDS, "")], message, self.stages)
        if reading.kind != "answer":
            return reading
        asked = f"A customer was asked: “{question.text}”\nThey replied: “{cut_text(message, MESSAGE_BYTES)}”"
        request = f"{asked}\n\nCopy just the words of their reply that are the answer."
        return Reading("answer", pick_span(self.model, request, message.strip(), "read", self.stages))

    def read_request(self, question: Question, request: str, taken: list[Any]) -> Reading:
        """Whether the visitor's first words have answered it already. `taken` are values that answered others."""
        # Asked, a small model often says that none is named. Of several, the others may be named in words.
        if len(named := self._list_named(question, request)) == 1 and not question.is_many:
            return Reading("answer", named[0])
        # They mean one that is not on offer, and a small model would take another for it.
        is_by_id = question.options and all(self._list_ids(option.label) for option in question.options)
        if is_by_id and not named and self._list_ids(request):
            return Reading("other")
        options, wording = self._list_options(question, request), Wording(question.options, request, self.language)
        if not question.options:
            options = [option for option in options if option.value not in taken]
        elif question.is_many:
            options = wording.list_possible()
        if not options:
            return Reading("other")
        # Of several options for one value, the one that is spelt out may be what they want to be rid of.
        is_safe = question.is_many or len(question.options) == 1
        if is_safe and (named := wording.list_spelt_out()):
            return Reading("answer", named if question.is_many else named[0])
        if not question.is_many and (named := wording.list_aimed_at(question.subjects)):
            return Reading("answer", named[0])
        own = OWN_ADDRESS.search(request) if question.kind == "email" and ASKS_FOR_OWN.search(question.text) else None
        if own and [each.label for each in options] == [own[1].rstrip(".,")]:
            return Reading("answer", options[0].value)
        if question.kind in ("number", "code", "date"):
            options = [option._replace(label=_quote_around(option.label, request)) for option in options]
        if not question.options:
            return self._choose("request", question, options, request)
        if not wording.may_answer(question.subjects):
            return Reading("other")
        reading = self._choose("request", question, options, request)
        return reading if wording.bears_out(reading.list_values(question)) else Reading("other")

    def wants_to_stop(self, proposal: str, message: str) -> bool:
        """For words that are typed while a card is open."""
        question = Question(f"{proposal.rstrip('.')}. Shall I go ahead?", "options", list_yes_and_no("en"))
        reading = choose(self.model, "reply", question, question.options, message, self.stages)
        return reading in (("stop", None), ("answer", False))

    def _choose(self, job: str, question: Question, options: list[Option], message: str) -> Reading:
        return choose_surely(self.model, job, question, options, message, self.stages)

    def _read_bare_id(self, question: Question, message: str) -> Reading | None:
        if len(named := self._list_named(question, message)) == 1:
            return Reading("answer", named if question.is_many else named[0])
        is_by_id = any(self._list_ids(option.label) for option in question.options)
        return Reading("unlisted") if is_by_id and not named else None

    def _list_named(self, question: Question, message: str) -> list[Any]:
        """The values of the options whose id is in the message."""
        said = self._list_ids(message)
        return [option.value for option in question.options if said and said & self._list_own_ids(option)]

    def _list_own_ids(self, option: Option) -> set[str]:
        """Its label's, and that which it stands for."""
        own = option.value.get("id") if isinstance(option.value, dict) else option.value
        return self._list_ids(f"{option.label} {own}" if isinstance(own, str) else option.label)

    def _list_ids(self, text: str) -> set[str]:
        codes = (each for each in find_values(text, now=self.now, language=self.language) if each.kind == "code")
        return set(filter(ID.fullmatch, (fold(each.text).removeprefix("#") for each in codes)))

    def _list_options(self, question: Question, message: str) -> list[Option]:
        if question.options:
            return list(question.options)
        options = []
        # The question's tense says whether a day is the last of its name or the next.
        lead = f"{question.text.rstrip('?.')}: " if question.kind == "date" else ""
        for found in find_values(lead + message, now=self.now, language=self.language):
            if question.kind == found.kind == "date":
                options += [Option(found.text, found.value)] * (found.start >= len(lead))
            elif question.kind == "code" and found.kind in ("code", "number", "phone"):
                # As written, since a leading zero or # is part of it.
                is_marked = message[: found.start].endswith("#") and found.kind == "code"
                options += [Option(text, text) for text in [f"{'#' * is_marked}{found.text}"] if not text.isalpha()]
            elif found.kind == question.kind:
                is_plain = len(found.readings) == 1
                options += [Option(found.text if is_plain else str(each), each) for each in found.readings]
        return list(dict.fromkeys(options))[:MAX_FOUND]


def _quote_around(text: str, message: str) -> str:
    """With the word on each side, which says what it counts or numbers."""
    found = re.search(rf"(?:\b[^\W\d]{{1,20}} )?(?<!\w){re.escape(text)}(?!\w)(?: [^\W\d]{{1,20}}\b)?", message)
    return found[0] if found else text


def list_yes_and_no(language: str) -> tuple[Option, ...]:
    return Option(say("yes", language).capitalize(), True), Option(say("no", language).capitalize(), False)
