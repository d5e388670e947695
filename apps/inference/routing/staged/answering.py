"""The words that the visitor reads."""

from collections.abc import Iterator

from apps.core.embeddings.words import spell_out
from apps.inference.answers.phrases import say
from apps.inference.answers.verifying import write_verified
from apps.inference.conversation import Intent
from apps.inference.routing.arguments import ask_for
from apps.inference.routing.staged.calls import FREE_GRAMMAR, TEXT_GRAMMAR
from apps.inference.routing.staged.deciding import Decision, has_several_parts
from apps.inference.routing.staged.lookups import was_mistaken
from apps.inference.routing.staged.prompt import Sheet, find_open
from apps.inference.routing.staged.records import list_stems
from apps.inference.servers.client import get_reply, stream_reply
from apps.inference.servers.protocols.messages import Prompt
from apps.inference.values.language import name_language

QUESTION_TOKENS = 48
QUOTED_CHARACTERS = 160
IN_LANGUAGE = "Reply in {language}."
EXPLAIN = "Say in one sentence why it failed."
CONFIRM = "Tell the user in one sentence what was done."
DOUBT = "If nothing above gives the answer, say that you do not know."
ANSWER = "Now reply to the user in a short sentence. They said: {message}"
ANSWER_EARLIER = "Now reply in a short sentence to what the user asked, in their last two messages."
ASK = "Ask for the {names}, in one short question."
# A small model cannot be trusted to admit these, so they are not left to it.
ADMITTED = ("failed", "pending", "declined", "rejected", "expired", "dropped", "unknown")


def answer(sheet: Sheet, decision: Decision) -> Iterator[str]:
    conversation, language = sheet.conversation, sheet.language
    steps = conversation.current.steps
    outcomes = {step.outcome for step in steps if not was_mistaken(step, steps)}
    intent = decision.intents[0] if decision.intents else find_open(conversation.current.intents, steps)
    admissions = [say(outcome, language) for outcome in ADMITTED if outcome in outcomes]
    if not conversation.is_for_visitor:
        yield from _write(sheet, "")
    elif decision.is_unserved and not _may_know(sheet):
        yield say("cannot", language)
    elif intent and not admissions:
        yield _ask_visitor(sheet, decision, intent)
    elif outcomes - {"done", "failed"} and not _has_more_to_tell(sheet):
        yield " ".join(admissions)
    else:
        yield from (f"{admission} " for admission in admissions)
        yield from (text for text in _write(sheet, _choose_note(sheet, decision)) if text.strip() not in admissions)


def _choose_note(sheet: Sheet, decision: Decision) -> str:
    conversation = sheet.conversation
    if not conversation.current.steps:
        return DOUBT if decision.is_unanswered and not conversation.may_generalise else ""
    if not _has_more_to_tell(sheet):
        return EXPLAIN
    message = conversation.current.message
    if sheet.has_written and not has_several_parts(message):
        return CONFIRM
    # Left with a result as the last thing said, it copies the result. A trace may not quote an earlier turn.
    is_own = sheet.get_request(conversation.current) == message
    return ANSWER.format(message=message[-QUOTED_CHARACTERS:]) if is_own else ANSWER_EARLIER


def _write(sheet: Sheet, note: str) -> Iterator[str]:
    round_, conversation = sheet.round, sheet.conversation
    grammar = TEXT_GRAMMAR if conversation.is_for_visitor and not conversation.may_generalise else FREE_GRAMMAR

    def write(correction: str) -> Iterator[str]:
        messages = sheet.write(note=_join(sheet, note, correction))
        prompt = Prompt(messages, max_tokens=round_.reply_tokens, grammar=grammar if sheet.listings else "")
        reply = yield from stream_reply(round_.model.writer, prompt, "answer", round_.stages)
        if not reply.text and conversation.is_for_visitor:
            yield say("rephrase", sheet.language)

    functions = [listing.function for listing in sheet.listings.values()]
    return write_verified(write, conversation=conversation, stages=round_.stages, functions=functions)


def _ask_visitor(sheet: Sheet, decision: Decision, intent: Intent) -> str:
    """In the model's words, provided that they are a question and no more."""
    if not intent.missing:
        return ask_for((), sheet.language)
    missing = [spell_out(name) for name in intent.missing]
    if decision.clues:
        missing[0] = " or ".join([missing[0], *map(spell_out, decision.clues)])
    names = " and the ".join(missing)
    messages = sheet.write(intents=decision.intents, note=_join(sheet, ASK.format(names=names)))
    prompt = Prompt(messages, max_tokens=QUESTION_TOKENS, grammar=TEXT_GRAMMAR)
    text = get_reply(sheet.round.model.writer, prompt, "ask", sheet.round.stages).text.strip()
    if text.endswith(("?", "\uff1f", "\u061f")) and not any(map(str.isdigit, text)):
        return text
    return ask_for(missing, sheet.language)


def _join(sheet: Sheet, *notes: str) -> str:
    """After results in English, a small model drifts into it."""
    is_foreign = sheet.language != "en" and sheet.conversation.is_for_visitor
    language = IN_LANGUAGE.format(language=name_language(sheet.language)) if is_foreign else ""
    return " ".join(filter(None, (*notes, language)))


def _may_know(sheet: Sheet) -> bool:
    """Whether a request that no function serves may still have an answer."""
    conversation = sheet.conversation
    shared = list_stems(conversation.current.message) & list_stems(conversation.instructions)
    return conversation.may_generalise or len(shared) > 1


def _has_more_to_tell(sheet: Sheet) -> bool:
    """Whether a call succeeded that was more than the search for another's arguments."""
    current = sheet.conversation.current
    searches = {intent.after for intent in current.intents}
    return any(step.outcome == "done" and at not in searches for at, step in enumerate(current.steps))
