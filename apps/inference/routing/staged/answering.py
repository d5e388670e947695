"""The words that the visitor reads."""

from collections.abc import Iterator

from apps.core.embeddings.words import spell_out
from apps.inference.routing.arguments import CANNOT_ANSWER, ask_for
from apps.inference.routing.round import Round
from apps.inference.routing.staged.evidence import is_greeting
from apps.inference.routing.staged.prompts import answer_messages
from apps.inference.servers.client import get_reply, stream_reply
from apps.inference.servers.protocols.messages import Prompt

QUESTION_TOKENS = 40
ASK = "[You still need the {names}. Ask the user for it, in one short question.]"
ASK_IF_NEEDED = " If the data does not settle it, ask for the {names}."
GREET = "(Reply with one short, friendly sentence and no facts.)"
WITHOUT_DATA = "(Nothing was looked up for this message. If it needs data, say that you cannot look that up.)"
FROM_RESULTS = "Answer briefly, in plain sentences. Include the numbers from the data."
EXPLAIN = "Tell me in one sentence what went wrong."
# A small model cannot be trusted to admit these, so they are not left to it.
ADMISSIONS = {
    "failed": "Sorry, that did not work.",
    "pending": "That has not been done yet: it is waiting for someone on the team to approve it.",
    "declined": "All right, I have not done that.",
    "rejected": "The team declined that, so it has not been done.",
    "expired": "That was not approved in time, so it has not been done.",
    "dropped": "That has not been done.",
    "unknown": "I sent the request but got no reply, so I cannot tell whether it went through. "
    "Please check before trying again.",
}


def answer(round_: Round, missing: list[str]) -> Iterator[str]:
    outcomes = {step.outcome for step in round_.conversation.current.steps}
    admission = " ".join(words for outcome, words in ADMISSIONS.items() if outcome in outcomes)
    if outcomes - {"done", "failed"}:
        yield admission
        return
    if admission:
        yield "Sorry, part of that did not work. " if "done" in outcomes else f"{admission} "
    if outcomes:
        question = FROM_RESULTS if "done" in outcomes else EXPLAIN
    else:
        question = GREET if is_greeting(round_.conversation.current.message) else WITHOUT_DATA
    if missing:
        question += ASK_IF_NEEDED.format(names=_spell_out_all(missing))
    prompt = Prompt(answer_messages(round_, question), max_tokens=round_.reply_tokens)
    reply = yield from stream_reply(round_.model.summariser or round_.model, prompt, "answer", round_.stages)
    if not reply.text and not admission:
        yield CANNOT_ANSWER


def ask_visitor(round_: Round, missing: list[str]) -> str:
    """In the model's words, which follow the visitor's language, provided that they are a question and no more."""
    if missing:
        messages = answer_messages(round_, ASK.format(names=_spell_out_all(missing)))
        model = round_.model.summariser or round_.model
        text = get_reply(model, Prompt(messages, max_tokens=QUESTION_TOKENS), "ask", round_.stages).text.strip()
        if text.endswith(("?", "\uff1f", "\u061f")) and not any(map(str.isdigit, text)):
            return text
    return ask_for(missing)


def _spell_out_all(names: list[str]) -> str:
    return " and the ".join(map(spell_out, names))
