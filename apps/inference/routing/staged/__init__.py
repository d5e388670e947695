"""The router for models that are too small to call functions by themselves. The model picks, and code does the rest.

write the calls that are wanted -> keep the values that were said -> look up what the ids stand for -> call, or ask
"""

from collections.abc import Iterator

from apps.inference.conversation import Choice, Intent
from apps.inference.routing.round import Round
from apps.inference.routing.staged.answering import answer
from apps.inference.routing.staged.deciding import Decision, decide
from apps.inference.routing.staged.prompts.questions import QUESTIONS, write_question
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.writing import Writer
from apps.inference.servers.client import get_reply
from apps.inference.servers.protocols.messages import Prompt


def respond(round_: Round) -> Iterator[str | Choice | Intent]:
    sheet = Sheet(round_)
    decision = decide(sheet) if sheet.listings and round_.conversation.may_call else Decision()
    yield from decision.intents
    yield from decision.choices
    if round_.wants_text and not decision.choices:
        yield from answer(sheet, decision)


def warm(round_: Round) -> None:
    sheet = Sheet(round_)
    prompts = [Writer(sheet, round_.conversation.current).write_prompt((), ())]
    if sheet.listings:
        prompts += [
            sheet.write(),
            *(write_question(round_, name, "Hello", "") for name in QUESTIONS.keys() - {"answer"}),
        ]
    for messages in prompts:
        get_reply(round_.model, Prompt(messages, max_tokens=1), "warm", round_.stages)
