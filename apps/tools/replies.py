"""Reads an API's reply into a value that a model can be shown."""

from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import Any

import msgspec

from apps.core.outbound import Response
from apps.tools.building.styles import is_json

BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")


def read_reply(response: Response) -> Any:
    """JSON as its value, other text as text, nothing as None, and a file as a few words about it."""
    media_type, charset = _read_content_type(response.headers.get("content-type", ""))
    text = response.body.decode(charset, errors="replace").removeprefix("\ufeff")
    if not text.strip():
        return None
    if "\0" in text or (media_type.startswith(BINARY_TYPES) and not media_type.endswith("+xml")):
        return f"A file of type {media_type}, {len(response.body):,} bytes long. Its content is not shown."
    # Many APIs label JSON as text. A bare number there stays text: it may be a code or a version.
    if is_json(media_type) or text.lstrip().startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(text)
            _check_depth(value, text)
            return value
    return text


def _check_depth(value: Any, text: str, limit: int = 100) -> None:
    """What stores and shapes a result is recursive, so JSON that is nested absurdly deep stays text."""
    level = [[value]] if text.count("[") + text.count("{") > limit else []
    for _ in range(limit):
        if not level:
            return
        members = (node.values() if type(node) is dict else node for node in level)
        level = [member for node in members for member in node if type(member) in (dict, list)]
    raise RecursionError


@lru_cache(maxsize=256)
def _read_content_type(header: str) -> tuple[str, str]:
    message = Message()
    message.set_default_type("application/octet-stream")
    if header:
        message["content-type"] = header
    charset = message.get_content_charset("utf-8")
    try:
        b"text".decode(charset, errors="replace")
    except (LookupError, ValueError):
        charset = "utf-8"
    return message.get_content_type(), charset
