"""The router for models that are too small to call functions by themselves. The model picks, and code does the rest.

write the calls that are wanted -> keep the values that were said -> look up what the ids stand for -> call, or ask
"""

from collections.abc import Iterator

from apps.inference.asking.questions import write_question
from apps.inference.conversation import Choice, Intent
from apps.inference.routing.people import WANTS_PERSON
from apps.inference.routing.round import Round
from apps.inference.routing.shortlist import rank
from apps.inference.routing.staged.deciding import Decision
from apps.inference.routing.staged.files import answer_with_files, decide_with_files
from apps.inference.routing.staged.people import wants_person
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.writing import Writer
from apps.inference.servers.client import get_reply
from apps.inference.servers.protocols.messages import Prompt

USUAL_QUESTIONS = ("wishes", "which", "fit", "given")


def respond(round_: Round) -> Iterator[str | Choice | Intent]:
    sheet = Sheet(round_)
    conversation = round_.conversation
    is_first = conversation.may_call and not (conversation.current.steps or conversation.current.intents)
    if is_first and conversation.can_fetch_person and wants_person(sheet):
        yield WANTS_PERSON
        return
    decision = decide_with_files(sheet) if sheet.listings and conversation.may_call else Decision()
    # With nobody to fetch, a function of the agent's own, such as one that opens a ticket, comes first.
    is_served = any(not goal.listing.function.is_knowledge for goal in decision.plan.goals)
    if is_first and conversation.can_fetch_person is False and not is_served and wants_person(sheet):
        yield WANTS_PERSON
        return
    yield from decision.intents
    yield from decision.choices
    if round_.wants_text and not decision.choices:
        yield from answer_with_files(sheet, decision)


def warm(round_: Round) -> None:
    sheet = Sheet(round_)
    prompts = [Writer(sheet, round_.conversation.current).write_prompt((), ())]
    if sheet.listings:
        rank(round_.catalogue, round_.conversation, 1)
        prompts += [
            sheet.write(),
            *(write_question(round_, name, "Hello", "") for name in USUAL_QUESTIONS),
        ]
    if any(function.is_knowledge for function in sheet.functions.values()):
        prompts.append(write_question(round_, "support", "Hello", ""))
    if any(function.is_task for function in sheet.functions.values()):
        prompts += [write_question(round_, name, "Hello", "") for name in ("reply", "request")]
    if round_.conversation.can_fetch_person:
        prompts.append(write_question(round_, "person", "Hello", ""))
    for messages in prompts:
        get_reply(round_.model, Prompt(messages, max_tokens=1), "warm", round_.stages)
