"""Runs one command. Chat, Test, checks and the command line all come through here."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs, to_builtins

from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.core.schemas.validation import check_arguments
from apps.core.secrets.values import OpenSecret
from apps.tools.auth.credentials import OAUTH_KINDS
from apps.tools.auth.redaction import redact
from apps.tools.calling.context import CallContext
from apps.tools.calling.filtering import filter_result
from apps.tools.calling.headers import pick_headers
from apps.tools.calling.paging.following import read_whole_list
from apps.tools.calling.paging.parameters import can_be_followed
from apps.tools.calling.paging.reading import read_page, recount
from apps.tools.calling.results import Result
from apps.tools.kinds import KINDS
from apps.tools.specs import Command, ToolSpec


def call_command(
    tool: ToolSpec, command: Command, arguments: Any, context: CallContext, *, is_whole: bool = False
) -> Result:
    """A call that fails is a result like any other. Whether a switched-off command may run is the caller's to say.

    `is_whole` asks for all the pages of a list. A write is sent once all the same.
    """
    started = time.perf_counter()
    context = replace(context, revealed=[])

    def send(command: Command, arguments: Any) -> Result:
        try:
            return KINDS[tool.kind].call(tool, command, check_call(command, arguments), context)
        except Refused as refusal:
            return Result(outcome="failed", error=refusal.message, method=command.method)

    if is_whole and can_be_followed(command):
        result = read_whole_list(send, command, arguments, context)
    else:
        result = send(command, arguments)
        if reading := read_page(command, arguments, result):
            result = replace(result, page=reading.page)
    ms = round((time.perf_counter() - started) * 1000)
    result = replace(result, headers=pick_headers(result, command, context.fixed), ms=ms)
    # Before the JMESPath, which could otherwise cut a secret into pieces that are no longer recognised.
    result = redact(result, [*(secret.value for secret in context.secrets.values()), *context.revealed])
    # On the joined pages, so that one which counts, sorts or picks the least does so over them all.
    filtered = filter_result(result, command)
    return replace(filtered, page=recount(result.page, result.value, filtered.value))


def check_call(command: Command, arguments: Any) -> dict[str, Any]:
    if command.unsupported_reason:
        raise Refused("unsupported", f"{command.name} cannot be called: {command.unsupported_reason}")
    return check_arguments(command.parameters, arguments)


def describe_call(call_id: Any, command: str, arguments: Any, result: Result) -> dict[str, Any]:
    """A call as the API and the command line print it."""
    return {
        "id": call_id,
        "command": command,
        "arguments": arguments,
        "method": result.method,
        "url": result.url,
        "status_code": result.status_code,
        "ok": result.ok,
        "result": result.value,
        "ms": result.ms,
        "status": result.outcome,
        "error": result.error,
        "headers": result.headers,
        "page": to_builtins(result.page),
        "page_requests": to_builtins(result.page_requests),
    }


def with_base_url(tool: ToolSpec, url: str) -> ToolSpec:
    """Sends every command to `url`, also those with a server of their own: staging must not reach production."""
    commands = tuple(structs.replace(c, base_url="") if c.base_url else c for c in tool.commands)
    return structs.replace(tool, base_url=url, commands=commands)


def secret_origins(tool: ToolSpec) -> dict[str, list[str]]:
    """Where each secret is sent. For OAuth2 that is the token URL, and wherever the access token then goes."""
    servers = {tool.base_url, *(command.base_url for command in tool.commands)}
    origins: dict[str, set[str]] = {}
    for credential in tool.credentials:
        urls = servers | {credential.token_url} if credential.kind in OAUTH_KINDS else servers
        if credential.is_own:
            urls = {c.base_url or tool.base_url for c in tool.commands if credential.scheme in c.own_schemes}
        for name in credential.secret_names:
            origins.setdefault(name, set()).update(origin_of(url) for url in urls if "://" in url)
    return {name: sorted(found) for name, found in origins.items()}


def bind_secrets(tool: ToolSpec, values: Mapping[str, str]) -> dict[str, OpenSecret]:
    """Someone who supplies a value knows it, and so may send it wherever the tool now points."""
    origins = secret_origins(tool)
    return {name: OpenSecret(values[name], tuple(origins[name])) for name in origins if values.get(name)}
