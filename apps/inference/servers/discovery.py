"""Learns from a server what its settings leave open: the model's name, its context, and whether it can call."""

import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

from apps.core.errors import Refused
from apps.inference.conversation import Function
from apps.inference.routing.catalogue import Catalogue
from apps.inference.servers.client import get_reply
from apps.inference.servers.endpoints import Model, open_request
from apps.inference.servers.protocols.messages import Prompt
from apps.inference.text import from_json

# By the `owned_by` of /v1/models. SGLang's router says "local".
ENGINES = {"sglang": "sglang", "local": "sglang", "llamacpp": "llamacpp", "vllm": "vllm"}
HOSTED_CONTEXT_TOKENS = 32_768
REMEMBERED_SECONDS = 3600
MAX_NAME_CHARACTERS = 1000
TRIAL_FUNCTION = Function(
    "get_order", "Looks up an order.", {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
)


def discover(model: Model) -> Model:
    """The model with every blank filled in. Only the first use in an hour asks the server."""
    return _for_workspace(model, int(time.monotonic() // REMEMBERED_SECONDS))


def list_models(model: Model) -> list[dict[str, Any]]:
    """Empty for a server that keeps no list. Raises `Refused` for one that is down."""
    try:
        with open_request(model, "/models", timeout_seconds=10) as reply:
            listing = from_json(b"".join(reply.chunks).decode(errors="replace"))
    except Refused as refusal:
        if refusal.code in ("model_unavailable", "cancelled"):
            raise
        return []
    entries = listing.get("data") if isinstance(listing, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def makes_calls(model: Model) -> bool:
    """Whether the model makes a plain call by itself, and its server's parser finds it."""
    tool = Catalogue([TRIAL_FUNCTION]).get_listing(TRIAL_FUNCTION.name).tool
    prompt = Prompt([{"role": "user", "content": "Look up order A17."}], [tool], max_tokens=64)
    return any("A17" in call.arguments for call in get_reply(model, prompt, "trial", []).calls.values())


@lru_cache(maxsize=1024)
def _for_workspace(model: Model, period: int) -> Model:
    found = _ask_server(replace(model, cache_salt="", summariser=None), period)
    summariser = model.summariser and _for_workspace(model.summariser, period)
    return replace(found, cache_salt=model.cache_salt, summariser=summariser)


@lru_cache(maxsize=256)
def _ask_server(model: Model, period: int) -> Model:
    entries = list_models(model) if model.protocol == "chat" else []
    entry = next((entry for entry in entries if entry.get("id") == model.name), entries[0] if entries else {})
    meta = entry.get("meta")
    stated = entry.get("max_model_len") or (meta.get("n_ctx") if isinstance(meta, dict) else None)
    model = replace(
        model,
        name=model.name or str(entry.get("id", "callboard"))[:MAX_NAME_CHARACTERS],
        engine=ENGINES.get(str(entry.get("owned_by")), ""),
        context_tokens=model.context_tokens or (stated if isinstance(stated, int) else HOSTED_CONTEXT_TOKENS),
    )
    if model.strategy:
        return model
    # Providers serve capable models. An engine may serve any, and can hold a small one to a grammar.
    try:
        is_capable = not model.engine or makes_calls(model)
    except Refused as refusal:
        if refusal.code != "model_failed":
            raise
        is_capable = False
    return replace(model, strategy="native" if is_capable else "staged")


def forget() -> None:
    _for_workspace.cache_clear()
    _ask_server.cache_clear()
