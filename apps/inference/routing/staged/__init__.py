"""The router for models that are too small to call functions by themselves. The model picks, and code does the rest.

write the calls that are wanted -> keep the values that were said -> look up what the ids stand for -> call, or ask
"""

from collections.abc import Iterator

from apps.inference.conversation import Choice, Intent
from apps.inference.routing.round import Round
from apps.inference.routing.staged.answering import answer
from apps.inference.routing.staged.deciding import Decision, decide
from apps.inference.routing.staged.prompts.sheet import Sheet


def respond(round_: Round) -> Iterator[str | Choice | Intent]:
    sheet = Sheet(round_)
    decision = decide(sheet) if sheet.listings and round_.conversation.may_call else Decision()
    yield from decision.intents
    yield from decision.choices
    if round_.wants_text and not decision.choices:
        yield from answer(sheet, decision)
