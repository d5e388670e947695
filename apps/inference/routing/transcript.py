"""Writes a conversation as chat messages that fit a model's context."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from apps.inference.answers.fitting import CUT_NOTICE, cut_text, fit_reply
from apps.inference.conversation import Conversation, Exchange, Step
from apps.inference.servers.endpoints import Model
from apps.inference.servers.protocols.messages import Message, Recalled
from apps.inference.text import byte_size, neutralise, to_json

# Renders an exchange, given its number and the room for each of its results.
Renderer = Callable[[Exchange, int, int], list[Message]]

MAX_RESULT_BYTES = 48_000
MAX_HISTORY_BYTES = 24_000
PAST_RESULT_BYTES = 2_000
# A follow-up is mostly about the latest turns that had long results, so each of these gets more room.
RECENT_TURNS = 2
RECENT_TURN_BYTES = 16_000
HEADER_BYTES = 600
MESSAGE_OVERHEAD_BYTES = 24
# Old turns are dropped this many at a time, so that the prompt's start stays cached in between.
TRIM_STEP = 4
CLOCK_WORDS = re.compile(r"\b(?:now|time|hours?|minutes?|mins?|heures?|horas?|stunden?|minut\w+)\b", re.IGNORECASE)

PARTIAL = "Do not count, rank or rule anything out from a part."
OUTCOMES = {
    "failed": "The call FAILED. Do not say that it worked, and do not make up a result.",
    "pending": "This call has NOT been made yet. It waits for a member of the team to approve it.",
    "declined": "The user declined this call, so it was NOT made. Do not try it again.",
    "rejected": "The team declined this call, so it was NOT made. It is no longer waiting. Do not try it again.",
    "refused": "A rule of the business forbids this call, so it was NOT made. Do not try another way. Tell the user:",
    "expired": "Nobody decided on this call in time, so it was NOT made. It is no longer waiting.",
    "dropped": "This call was dropped before it was sent, so it was NOT made. It is no longer waiting.",
    "unknown": "No reply came, so it is UNKNOWN whether this took effect. Say so, and do not try it again.",
}


def system_message(model: Model, *parts: str) -> Message:
    return {"role": "system", "content": workspace_tag(model) + neutralise("\n\n".join(filter(None, parts)))}


def workspace_tag(model: Model) -> str:
    """Opens a prompt to a shared server. SGLang's router drops `cache_salt`, and llama.cpp has no such thing."""
    return f"[{model.cache_salt}]\n" if model.is_trusted and model.cache_salt else ""


def describe_now(now: datetime, message: str) -> str:
    """The time of day would spoil the cached prefix every minute, so it is given only where it may matter."""
    clock = f", {now:%H:%M}" if CLOCK_WORDS.search(message) else ""
    return f"Today is {now:%A %Y-%m-%d}{clock}, in the user's time zone, {now.tzinfo}."


def describe_result(step: Step, room_bytes: int, question: str) -> str:
    reply = "" if step.value is None else fit_reply(step.value, room_bytes, question)
    if step.is_cut and not reply.startswith(CUT_NOTICE):
        reply = CUT_NOTICE + reply
    headers = cut_text(f"Headers: {to_json(dict(step.headers))}", HEADER_BYTES) if step.headers else ""
    if step.outcome == "done":
        parts = (_describe_page(step), headers, reply or "The call succeeded, and its reply was empty.")
    else:
        parts = (f"{OUTCOMES[step.outcome]}\n{cut_text(step.error, 500)}".rstrip(), headers, reply)
    return neutralise("\n".join(filter(None, parts)))


def fit_conversation(conversation: Conversation, room_bytes: int, render: Renderer) -> list[Message]:
    """This turn, after as many of the latest ones as there is room for."""
    current, history = conversation.current, conversation.history
    for_results = (room_bytes - byte_size(current.message)) * 2 // 3
    messages = render(current, len(history), min(for_results // max(len(current.steps), 1), MAX_RESULT_BYTES))
    past_result_bytes = min(PAST_RESULT_BYTES, room_bytes // 8)
    recent_bytes, recent_turns = min(RECENT_TURN_BYTES, room_bytes // 4), RECENT_TURNS
    room_bytes = min(room_bytes - size_of(messages), MAX_HISTORY_BYTES + RECENT_TURNS * RECENT_TURN_BYTES)
    kept: list[list[Message]] = []
    for number in reversed(range(len(history))):
        exchange, rendered = history[number], []
        # A turn is written in one of two ways and changes once, so what comes before it stays cached.
        if recent_turns and (long := _count_longer(exchange.steps, past_result_bytes)):
            recent_turns -= 1
            rendered = render(exchange, number, max(recent_bytes // long, past_result_bytes))
        if not rendered or size_of(rendered) > room_bytes:
            rendered = render(exchange, number, past_result_bytes)
        room_bytes -= size_of(rendered)
        if room_bytes < 0:
            if len(kept) > TRIM_STEP:
                del kept[len(kept) - (-(number + 1) % TRIM_STEP) :]
            break
        kept.append(rendered)
    recalled = [Recalled(message) for rendered in reversed(kept) for message in rendered]
    if recalled:
        numbers = [str(exchange.number) for exchange in history[-len(kept) :] if exchange.number]
        content = f"[Turn{'s' * (len(numbers) > 1)} {', '.join(numbers)}]" if numbers else "[Earlier messages]"
        recalled[0].traced = {"role": "history", "content": content}
    return [*recalled, *messages]


def size_of(messages: Sequence[Message]) -> int:
    size = MESSAGE_OVERHEAD_BYTES * len(messages)
    for message in messages:
        size += byte_size(message["content"] or "")
        for call in message.get("tool_calls", ()):
            size += len(call["function"]["name"]) + byte_size(call["function"]["arguments"])
    return size


def _describe_page(step: Step) -> str:
    if step.page is None:
        return ""
    return f"{step.page} {PARTIAL}" if step.page.has_more else str(step.page)


def _count_longer(steps: Sequence[Step], room_bytes: int) -> int:
    return sum(byte_size(to_json(step.value)) > room_bytes for step in steps)
