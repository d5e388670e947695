"""Sends one prompt to a model and reads what it says."""

import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import msgspec

from apps.core import outbound
from apps.core.concurrency.waiting import give_way
from apps.core.errors import Refused
from apps.core.formats.event_streams import EventReader, is_event_stream
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model, explain_error, open_request
from apps.inference.servers.protocols import chat, responses
from apps.inference.servers.protocols.messages import Prompt, Recalled, Reply
from apps.inference.text import estimate_tokens

PROTOCOLS = {"chat": chat, "responses": responses}
GRAMMAR_OPTIONS: dict[str, Callable[[str], dict[str, Any]]] = {
    "llamacpp": lambda grammar: {"grammar": grammar},
    "sglang": lambda grammar: {"ebnf": grammar},
    "vllm": lambda grammar: {"structured_outputs": {"grammar": grammar}},
}
MAX_CALLS = 64
MAX_TOKENS = 10_000_000
# Of a reply's text, and of its calls' arguments. A workspace's own server can send anything, and at any speed.
MAX_CHARACTERS = 200_000
MAX_EVENT_BYTES = 2**21
EVENTS_AT_ONCE = 64


def stream_reply(model: Model, prompt: Prompt, name: str, stages: list[Stage]) -> Generator[str, None, Reply]:
    """Yields the text as it comes, records a stage called `name`, and returns the whole reply."""
    protocol = PROTOCOLS[model.protocol]
    body = {"model": model.name, **protocol.build_body(prompt), **_engine_options(model, prompt)}
    reply, started, details = Reply(), time.perf_counter(), {}
    was_taken, events = False, 0
    try:
        with open_request(model, protocol.PATH, body) as stream:
            was_taken = True
            # An open stream would hold it to its end.
            body.clear()
            for event in _read_messages(stream):
                events += 1
                text = protocol.read_event(event, reply)
                if reply.error:
                    code = reply.error.get("code") if isinstance(reply.error, dict) else None
                    raise explain_error(model, code if isinstance(code, int) else 500, reply.error)
                if len(reply.calls) > MAX_CALLS:
                    raise Refused("model_failed", f"The model asked for over {MAX_CALLS} calls at once.", status=502)
                if len(reply.text) + len(text) > MAX_CHARACTERS or (reply.calls and _has_long_calls(reply)):
                    raise _refuse_as_long()
                if events % EVENTS_AT_ONCE == 0:
                    give_way()
                if text := text if reply.text else text.lstrip():
                    reply.text += text
                    yield text
        if not reply.is_finished:
            raise Refused("model_failed", "The model stopped in the middle of its reply. Try again.", status=502)
        return reply
    except (msgspec.DecodeError, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError):
        raise Refused("model_failed", "The model's server sent something that is not a reply.", status=502) from None
    except Refused as refusal:
        details["error"] = refusal.message if model.is_trusted else refusal.details.get("cause", refusal.message)
        # A server that had not answered yet may have been reading the prompt all the while.
        was_taken |= (
            not refusal.never_left if isinstance(refusal, outbound.Failed) else bool(refusal.details.get("was_sent"))
        )
        raise
    finally:
        if was_taken and not _count(reply.prompt_tokens):
            _estimate_usage(prompt, reply, events)
            details["is_estimate"] = True
        stages.append(_describe(name, prompt, reply, started, details))


def get_reply(model: Model, prompt: Prompt, name: str, stages: list[Stage]) -> Reply:
    chunks = stream_reply(model, prompt, name, stages)
    while True:
        try:
            next(chunks)
        except StopIteration as end:
            return end.value


def _engine_options(model: Model, prompt: Prompt) -> dict[str, Any]:
    """Hosted providers refuse fields they do not know, and some refuse any sampling setting."""
    if not model.engine:
        return {}
    options = {"temperature": 0, "max_tokens": prompt.max_tokens, "chat_template_kwargs": {"enable_thinking": False}}
    if prompt.grammar:
        options |= GRAMMAR_OPTIONS[model.engine](prompt.grammar)
    return options | ({"cache_salt": model.cache_salt} if model.cache_salt else {})


def _read_messages(reply: outbound.Stream) -> Iterator[dict[str, Any]]:
    if not is_event_stream(reply.headers.get("content-type", "")):
        yield _decode(b"".join(reply.chunks))
        return
    # Not `read_events`: each generator that a stream waits in costs it a kilobyte of stack.
    reader = EventReader()
    for chunk in reply.chunks:
        for event in reader.feed(chunk):
            if event.data.strip() not in (b"", b"[DONE]"):
                yield _decode(event.data)


def _decode(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_EVENT_BYTES:
        raise _refuse_as_long()
    return msgspec.json.decode(data)


def _has_long_calls(reply: Reply) -> bool:
    return sum(len(call.arguments) for call in reply.calls.values()) > MAX_CHARACTERS


def _refuse_as_long() -> Refused:
    return Refused("model_failed", f"The model's reply is over the limit of {MAX_CHARACTERS:,} characters.", status=502)


def _describe(name: str, prompt: Prompt, reply: Reply, started: float, details: dict[str, Any]) -> Stage:
    traced = (message.traced if isinstance(message, Recalled) else message for message in prompt.messages)
    details |= {"prompt": list(filter(None, traced)), "output": reply.text}
    if prompt.tools:
        details["tools"] = [tool.name for tool in prompt.tools]
        details["calls"] = [{"name": call.name, "arguments": call.arguments} for call in reply.calls.values()]
    return Stage(
        name=name,
        ms=round((time.perf_counter() - started) * 1000),
        prompt_tokens=_count(reply.prompt_tokens),
        completion_tokens=_count(reply.completion_tokens),
        cached_tokens=_count(reply.cached_tokens),
        details=details,
    )


def _estimate_usage(prompt: Prompt, reply: Reply, events: int) -> None:
    """Usage comes last in a stream, so one that is cut short has none, and would otherwise be free."""
    definitions = (bytes(tool.definition) for tool in prompt.tools)
    reply.prompt_tokens = estimate_tokens(msgspec.json.encode(prompt.messages), *definitions)
    written = estimate_tokens(reply.text, *(f"{call.name}{call.arguments}" for call in reply.calls.values()))
    # A model's reasoning is in no text, and streams at about a token an event.
    reply.completion_tokens = _count(reply.completion_tokens) or max(written, events)


def _count(tokens: Any) -> int:
    """Quotas are charged with this, and a workspace's own server can say anything."""
    return tokens if type(tokens) is int and 0 <= tokens <= MAX_TOKENS else 0
