"""Reads a visitor's reply to a task's question. Code finds the values, and the model only picks among them."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from apps.core.embeddings.words import list_stems
from apps.inference.answers.fitting import cut_text
from apps.inference.answers.phrases import say
from apps.inference.asking.options import Option, Wording
from apps.inference.asking.picking import pick_span, write_choice
from apps.inference.asking.questions import Asker, complete
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model
from apps.inference.servers.fallback import ask_either, pick_model
from apps.inference.values.folding import fold
from apps.inference.values.reading import find_values

MESSAGE_BYTES = 1_500
MAX_FOUND = 10
# Not a size or a model, such as 500ml or A4.
ID = re.compile(r"(?=.*\d)\D.{3,}")
OWN_ADDRESS = re.compile(r"(?i)\b(?:my e-?mail(?: address)?(?: is|:)|i.?m|i am|this is) (\S+@\S+)")
ASKS_FOR_OWN = re.compile(r"(?i)\byour e-?mail\b")
MAY_ASK = re.compile(r"(?i)[?\uff1f\u061f]|\b(?:wh(?:at|y|ich|en|ere|o)|how)\b|^(?:is|are|can|could|do|does|will)\b")
ORDINAL = re.compile(r"(?i)\b(?:first|second|third|fourth|last|top|bottom|\d(?:st|nd|rd|th))\b")
OWN_WORDS = "their own words"
SPARE_TOKENS = 8
# By the name of its prompt: what stands before the question, and what the model may write in place of an option.
JOBS = {
    "reply": ("Bot", ["stop", "unclear"]),
    "request": ("Question", ["unclear"]),
}


class Reading(NamedTuple):
    # "unlisted" is for an id that none of the options has.
    kind: Literal["answer", "unlisted", "other", "stop"]
    value: Any = None


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    # "text", "number", "code", "email", "date", or "options".
    kind: str
    options: tuple[Option, ...] = ()
    is_many: bool = False
    # The values that its text was filled with, such as a product's name.
    subjects: tuple[str, ...] = ()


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
            return self._pick_surely("reply", question, options, message)
        if (reading := self._pick("reply", question, [Option(OWN_WORDS, "")], message)).kind != "answer":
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
        reading = self._pick_surely("request", question, options, request)
        # "I am on Basic and want more" names what they have, and leaves open what they want.
        is_guess = reading.kind == "answer" and not question.is_many and not _is_hinted(reading.value, options, request)
        return Reading("other") if is_guess and any(_is_hinted(e.value, options, request) for e in options) else reading

    def wants_to_stop(self, proposal: str, message: str) -> bool:
        """For words that are typed while a card is open."""
        question = Question(f"{proposal.rstrip('.')}. Shall I go ahead?", "options", list_yes_and_no("en"))
        return self._pick("reply", question, list(question.options), message) in (("stop", None), ("answer", False))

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

    def _pick_surely(self, job: str, question: Question, options: list[Option], message: str) -> Reading:
        """With no word to go by, a small model favours a place in the list. So the reverse has to agree."""
        reading = self._pick(job, question, options, message)
        picked = [] if reading.kind != "answer" else reading.value if question.is_many else [reading.value]
        is_borne_out = ORDINAL.search(message) or all(_is_hinted(each, options, message) for each in picked)
        if is_borne_out or pick_model(self.model).strategy != "staged":
            return reading
        again = self._pick(job, question, options[::-1], message)
        is_same = again.kind == "answer" and (again.value[::-1] if question.is_many else again.value) == reading.value
        return reading if is_same else Reading("other")

    def _pick(self, job: str, question: Question, options: list[Option], message: str) -> Reading:
        """It copies labels. Asked for their numbers, a small model mostly gives that of "none of these"."""
        values = {" ".join(option.label.split()): option.value for option in options}
        speaker, escapes = JOBS[job]
        escapes = [*escapes, "question"] if job == "reply" and MAY_ASK.search(message) else escapes
        lines = [f"{speaker}: {question.text}", "Options (one or more):" if question.is_many else "Options:"]
        lines += [*(f"- {label}" for label in values), f"User: {' '.join(cut_text(message, MESSAGE_BYTES).split())}"]
        more = f' ("\\n" label){{0,{len(values) - 1}}}' if question.is_many and len(values) > 1 else ""
        grammar = f"root ::= {write_choice(escapes)}"
        grammar += f" | label{more}\nlabel ::= {write_choice(values)}" if values else ""
        most = sum(map(len, values)) if question.is_many else max(map(len, values), default=0)

        def ask(model: Model) -> str:
            asker = Asker(model, self.stages)
            return complete(asker, job, "\n".join(lines), earlier="", grammar=grammar, max_tokens=most + SPARE_TOKENS)

        written = [_tidy(line) for line in ask_either(self.model, self.stages, ask).splitlines()]
        if picked := [value for label, value in values.items() if _tidy(label) in written]:
            return Reading("answer", picked if question.is_many else picked[0])
        return Reading("stop" if "stop" in written else "other")


def _is_hinted(value: Any, options: list[Option], message: str) -> bool:
    """Whether the message has a word that its option has, and not every other too."""
    words = [set(list_stems(option.label)) for option in options]
    shared = set.intersection(*words) if words[1:] else set()
    own = (each for option, each in zip(options, words, strict=True) if option.value == value)
    return bool(next(own) - shared & set(list_stems(message)))


def _quote_around(text: str, message: str) -> str:
    """With the word on each side, which says what it counts or numbers."""
    found = re.search(rf"(?:\b[^\W\d]{{1,20}} )?(?<!\w){re.escape(text)}(?!\w)(?: [^\W\d]{{1,20}}\b)?", message)
    return found[0] if found else text


def _tidy(line: str) -> str:
    """A model that no grammar holds may add a dash, quotes or a full stop."""
    return fold(line).strip().removeprefix("- ").strip(' "“”*.')


def list_yes_and_no(language: str) -> tuple[Option, ...]:
    return Option(say("yes", language).capitalize(), True), Option(say("no", language).capitalize(), False)
