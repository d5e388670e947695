"""A model, where it is served, and how a request gets to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.conf import settings

from apps.core import outbound
from apps.core.errors import Refused
from apps.inference.text import from_json

OVERFLOW_WORDINGS = ("context length", "context size", "context window", "context_length", "too long")


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    # What comes before /chat/completions.
    url: str
    # The server's name for it. Empty for the first that the server lists.
    name: str = ""
    key: str = field(default="", repr=False)
    protocol: str = "chat"
    # True for the operator's own server alone, which may be at a private address.
    is_trusted: bool = False
    # "native", "staged", or empty to find out from the server.
    strategy: str = ""
    # Zero to find out from the server.
    context_tokens: int = 0
    # "sglang", "llamacpp" or "vllm", once the server has said so.
    engine: str = ""
    cache_salt: str = field(default="", repr=False)
    # Writes the answers, where another model than this one should.
    summariser: "Model | None" = None

    @property
    def writer(self) -> "Model":
        """The one that writes answers."""
        return self.summariser or self


def api_root(url: str) -> str:
    """The base URL, from a server's bare address or a full endpoint as people paste them."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return f"{url}/v1" if url.count("/") == 2 else url


@contextmanager
def open_request(model: Model, path: str, body: Any = None, *, timeout_seconds: float = 0) -> Iterator[outbound.Stream]:
    """Gives a successful reply as it arrives, and raises `Refused` for any other."""
    headers = {"Content-Type": "application/json"}
    if model.key:
        headers["Authorization"] = f"Bearer {model.key}"
    content = bytearray(b"" if body is None else msgspec.json.encode(body))
    request = outbound.Request("POST" if content else "GET", model.url + path, headers, content or None)
    timeout_seconds = timeout_seconds or settings.MODEL_TIMEOUT_SECONDS
    for may_retry in (True, False):
        try:
            with outbound.stream(
                request, timeout_seconds=timeout_seconds, is_trusted=model.is_trusted, is_direct=True
            ) as reply:
                may_retry = False
                # It is sent, and would otherwise be the largest thing that an open stream holds.
                content.clear()
                if reply.status != 200:
                    said = b"".join(reply.chunks).decode(errors="replace")
                    raise explain_error(model, reply.status, from_json(said))
                yield reply
                return
        except outbound.Failed as failure:
            if failure.code == "cancelled":
                raise
            # A server may close a pooled connection just as it is reused, and asking again changes nothing.
            if not (may_retry and failure.code == "connection_lost"):
                raise _explain_failure(failure) from None


def _explain_failure(failure: outbound.Failed) -> Refused:
    problem = "took too long to answer" if failure.code == "timeout" else "is not answering"
    details: dict[str, Any] = {"cause": failure.message, "was_sent": not failure.never_left}
    return Refused("model_unavailable", f"The model {problem}. Try again in a moment.", status=503, **details)


def explain_error(model: Model, status: int, body: Any) -> Refused:
    """Visitors see the message, so the server's own words, which can quote paths and prompts, go in `cause`."""
    error = body.get("error", body) if isinstance(body, dict) else ""
    said = str(error.get("message", "") if isinstance(error, dict) else error)
    cause = f"HTTP {status}. {said.replace(model.key, '[key]') if model.key else said}"[:500].strip()
    if status in (401, 403):
        return Refused(
            "model_key_refused", "The model's server refused its key. Check the key.", status=502, cause=cause
        )
    if status in (429, 503, 529):
        return Refused("model_unavailable", "The model is busy. Try again in a moment.", status=503, cause=cause)
    if any(wording in said.lower() for wording in OVERFLOW_WORDINGS):
        return Refused("context_full", "That is more than the model can read at once. Send a shorter message.")
    return Refused("model_failed", f"The model's server answered with an error ({status}).", status=502, cause=cause)
