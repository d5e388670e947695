"""Text on its way into a prompt, and back out."""

import json
import re
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

ZERO_WIDTH_SPACE = "\u200b"
# Servers tokenise a prompt after filling the template, so these would become real turn and call markers.
CONTROL_TOKEN = re.compile(
    r"<(?=[|\uff5c]|/?(?:tool|think|function|parameter|(?:start|end)_of_|s>|[be]os>|<SYS)|[a-z_]{1,20}\|>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+|ARGS)\])"
)
# Real text averages four, and a prompt that overflows all the same is sent again, shorter.
BYTES_PER_TOKEN = 3
AVERAGE_BYTES_PER_TOKEN = 4

to_json = DjangoJSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def neutralise(text: str) -> str:
    """Makes chat control tokens plain text, and replaces half a surrogate pair, which JSON cannot carry."""
    if not text.isascii():
        text = text.encode(errors="replace").decode()
    return CONTROL_TOKEN.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text) if "<" in text or "[" in text else text


def restore(text: str) -> str:
    """Undoes `neutralise` in what a model copied from its prompt."""
    return text.replace(f"<{ZERO_WIDTH_SPACE}", "<").replace(f"[{ZERO_WIDTH_SPACE}", "[")


def from_json(text: str) -> Any:
    """What a model wrote as JSON, or None if it is not."""
    try:
        return json.loads(restore(text), strict=False, parse_constant=int)
    except (ValueError, RecursionError):
        return None


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def estimate_tokens(*texts: str | bytes) -> int:
    size = sum(byte_size(text) if isinstance(text, str) else len(text) for text in texts)
    return -(-size // AVERAGE_BYTES_PER_TOKEN)


def first_sentence(text: str, limit: int) -> str:
    sentence = re.split(r"(?<=\w{3}[.!?]) (?=[A-Z])", " ".join(text[: limit * 2].split()), maxsplit=1)[0]
    return sentence if len(sentence) <= limit else sentence[:limit].rsplit(" ", 1)[0]
