"""Questions whose answers the server holds to a form."""

from contextlib import closing
from typing import Any

from apps.inference.routing.round import Round
from apps.inference.servers.client import get_reply, stream_reply
from apps.inference.servers.protocols.messages import Message, Prompt
from apps.inference.text import from_json


def ask_for_json(round_: Round, name: str, messages: list[Message], schema: dict[str, Any]) -> Any:
    """None if the model did not finish."""
    reply = get_reply(
        round_.model, Prompt(messages, schema=schema, max_tokens=round_.reply_tokens), name, round_.stages
    )
    return None if reply.is_cut else from_json(reply.text)


def ask_for_list(round_: Round, name: str, messages: list[Message], item: dict[str, Any], most: int) -> list[Any]:
    """Hangs up at the first item that comes again, since a small model would go on repeating it."""
    # Inside an object, because a small model spreads a bare list over many lines.
    listed = {"type": "array", "items": item, "minItems": 1, "maxItems": most}
    schema = item | {"properties": {"calls": listed}, "required": ["calls"]}
    prompt, text = Prompt(messages, schema=schema, max_tokens=round_.reply_tokens), ""
    with closing(stream_reply(round_.model, prompt, name, round_.stages)) as pieces:
        for piece in pieces:
            text += piece
            so_far = _read_list(text[: text.rfind("}") + 1] + "]}") if "}" in piece else []
            if so_far and so_far[-1] in so_far[:-1]:
                return so_far[:-1]
    return _read_list(text)


def ask_how_likely(round_: Round, name: str, messages: list[Message]) -> float:
    """The probability that the model gives to yes rather than no. It takes one token, and can be weighed."""
    reply = get_reply(round_.model, Prompt(messages, max_tokens=1, wants_odds=True), name, round_.stages)
    odds = reply.odds or [(reply.text, 1.0)]
    yes, no = (sum(share for token, share in odds if token.strip().lower() == word) for word in ("yes", "no"))
    likelihood = round_.stages[-1].details["yes"] = round(yes / (yes + no), 4) if yes + no else 0.5
    return likelihood


def _read_list(text: str) -> list[Any]:
    written = from_json(text)
    return written["calls"] if isinstance(written, dict) and isinstance(written.get("calls"), list) else []
