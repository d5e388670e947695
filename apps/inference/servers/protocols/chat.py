"""OpenAI's Chat Completions, which SGLang, llama.cpp and most hosted providers speak."""

import math
from typing import Any

from apps.inference.servers.protocols.messages import Prompt, RawCall, Reply
from apps.inference.text import to_json

PATH = "/chat/completions"
# Far enough into a call to reach its name.
ODDS_TOKENS = 10


def build_body(prompt: Prompt) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": prompt.messages, "stream": True, "stream_options": {"include_usage": True}}
    if prompt.tools:
        body["tools"] = [{"type": "function", "function": tool.definition} for tool in prompt.tools]
        body["tool_choice"] = "auto" if prompt.may_call else "none"
    if prompt.wants_odds:
        body |= {"logprobs": True, "top_logprobs": 10}
    return body


def read_event(event: dict[str, Any], reply: Reply) -> str:
    """Adds a chunk, or a whole unstreamed completion, to `reply`. Returns its text."""
    reply.error = event.get("error")
    if usage := event.get("usage"):
        reply.prompt_tokens = usage.get("prompt_tokens") or 0
        reply.completion_tokens = usage.get("completion_tokens") or 0
        reply.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    if not event.get("choices"):
        return ""
    choice = event["choices"][0]
    if reason := choice.get("finish_reason"):
        reply.is_finished, reply.is_cut = True, reason in ("length", "abort", "content_filter")
    if len(reply.odds) < ODDS_TOKENS and (tokens := (choice.get("logprobs") or {}).get("content")):
        for token in tokens[:ODDS_TOKENS]:
            reply.odds.append([(each["token"], math.exp(each["logprob"])) for each in token["top_logprobs"]])
    delta = choice.get("delta") or choice.get("message") or {}
    for part in delta.get("tool_calls") or ():
        # Some providers number no calls, and send each one whole.
        call = reply.calls.setdefault(part.get("index", len(reply.calls)), RawCall())
        function = part.get("function") or {}
        arguments = function.get("arguments") or ""
        call.name = function.get("name") or call.name
        call.arguments += arguments if isinstance(arguments, str) else to_json(arguments)
    return delta.get("content") or delta.get("refusal") or ""
