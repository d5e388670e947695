"""Has a model say which of a question's options a message means.

It copies their labels. Asked for their numbers, a small model mostly gives that of "none of these".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from apps.inference.answers.fitting import cut_text
from apps.inference.asking.options import Option, list_hinted
from apps.inference.asking.picking import write_choice
from apps.inference.asking.questions import Asker, complete
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model
from apps.inference.servers.fallback import ask_either, pick_model
from apps.inference.values.folding import fold

MESSAGE_BYTES = 1_500
MAY_ASK = re.compile(r"(?i)[?\uff1f\u061f]|\b(?:wh(?:at|y|ich|en|ere|o)|how)\b|^(?:is|are|can|could|do|does|will)\b")
ORDINAL = re.compile(r"(?i)\b(?:first|second|third|fourth|last|top|bottom|\d(?:st|nd|rd|th))\b")
SPARE_TOKENS, MAX_TOKENS = 16, 600
# By the name of its prompt: what stands before the question, and what the model may write in place of an option.
JOBS = {
    "reply": ("Bot", ["stop", "unclear"]),
    "request": ("Question", ["unclear"]),
}


class Reading(NamedTuple):
    # "unlisted" is for an id that none of the options has.
    kind: Literal["answer", "unlisted", "other", "stop"]
    value: Any = None

    def list_values(self, question: "Question") -> list[Any]:
        return [] if self.kind != "answer" else self.value if question.is_many else [self.value]


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    # "text", "number", "code", "email", "date", or "options".
    kind: str
    options: tuple[Option, ...] = ()
    is_many: bool = False
    # The values that its text was filled with, such as a product's name.
    subjects: tuple[str, ...] = ()


def choose_surely(
    model: Model, job: str, question: Question, options: Sequence[Option], message: str, stages: list[Stage]
) -> Reading:
    """With no word to go by, a small model favours a place in the list. So the reverse has to agree."""
    reading, hinted = choose(model, job, question, options, message, stages), list_hinted(options, message)
    picked = reading.list_values(question)
    if ORDINAL.search(message) or all(each in hinted for each in picked) or pick_model(model).strategy != "staged":
        return reading
    again = choose(model, job, question, options[::-1], message, stages)
    return reading if again.list_values(question) == picked[::-1] else Reading("other")


def choose(
    model: Model, job: str, question: Question, options: Sequence[Option], message: str, stages: list[Stage]
) -> Reading:
    values = {" ".join(option.label.split()): option.value for option in options}
    speaker, escapes = JOBS[job]
    lines = [f"{speaker}: {question.text}", "Options (one or more):" if question.is_many else "Options:"]
    lines += [*(f"- {label}" for label in values), f"User: {' '.join(cut_text(message, MESSAGE_BYTES).split())}"]
    escapes = [*escapes, "question"] if job == "reply" and MAY_ASK.search(message) else escapes
    more = f' ("\\n" label){{0,{len(values) - 1}}}' if question.is_many and len(values) > 1 else ""
    grammar = f"root ::= {write_choice(escapes)}"
    grammar += f" | label{more}\nlabel ::= {write_choice(values)}" if values else ""
    most = min(SPARE_TOKENS + sum(map(len, values)), MAX_TOKENS)

    def ask(asked: Model) -> str:
        return complete(Asker(asked, stages), job, "\n".join(lines), earlier="", grammar=grammar, max_tokens=most)

    written = [_tidy(line) for line in ask_either(model, stages, ask).splitlines()]
    if picked := [value for label, value in values.items() if _tidy(label) in written]:
        return Reading("answer", picked if question.is_many else picked[0])
    return Reading("stop" if "stop" in written else "other")


def _tidy(line: str) -> str:
    """A model that no grammar holds may add a dash, quotes or a full stop."""
    return fold(line).strip().removeprefix("- ").strip(' "“”*.')
