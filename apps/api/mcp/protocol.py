"""Answers one MCP message, in the stateless revision or in those that begin with `initialize`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from importlib.metadata import version
from itertools import chain
from typing import Any
from uuid import uuid4

import mcp_types as types
from django.http import HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from mcp_types.methods import parse_client_request, serialize_server_result
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    KNOWN_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)
from pydantic import ValidationError

from apps.api.mcp.calls import Endpoint, decide, watch
from apps.core.database.outages import outlast_outage
from apps.core.database.versions import hash_content
from apps.core.errors import Refused
from apps.core.fields import write_json
from apps.core.formats.json_pieces import Later, reply_with_json, write_pieces
from apps.sessions.calls.long_results import read_result
from apps.sessions.calls.repeats import describe_repeated, find_repeated
from apps.sessions.models import Call, CallStatus, Turn
from apps.sessions.turns.presenting import stream_text
from apps.tenants.scoping import in_workspace
from apps.tools.calling.replies import read_json
from apps.tools.kinds import KINDS
from apps.tools.kinds.mcp.headers import SESSION_HEADER, VERSION_HEADER, write_routing_headers

Json = dict[str, Any]

PAGE_SIZE = 500
# What a client that sends no version header speaks.
UNSTATED_VERSION = "2025-03-26"
# An older client says once whether it can ask its user. Its session id remembers that, so the server need not.
CAN_ASK_PREFIX = "asks-"
CAPABILITIES: Json = {"tools": {}}
UNCACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
UNDER_WAY = "The call was approved, and is still under way."
UNSETTLED: dict[str, str] = {
    CallStatus.READY: UNDER_WAY,
    CallStatus.SENDING: UNDER_WAY,
    CallStatus.NEEDS_TEAMMATE: "This has not happened yet. It waits for a teammate's approval, so do not ask again.",
}
APPROVAL_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve"}},
    "required": ["approve"],
}


class Fault(Exception):
    def __init__(self, code: int, message: str, *, status: int = 400, **data: Any) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


def answer(endpoint: Endpoint, body: bytes, headers: Mapping[str, str]) -> HttpResponseBase:
    message = read_json(body.decode(errors="replace"))
    request_id = None
    try:
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            code = types.PARSE_ERROR if isinstance(message, str) else types.INVALID_REQUEST
            raise Fault(code, "Send one JSON-RPC 2.0 message.")
        if "id" not in message:
            return HttpResponse(status=202)
        if type(message["id"]) not in (str, int) or not isinstance(message.get("method", ""), str):
            raise Fault(types.INVALID_REQUEST, "The id must be text or an integer, and the method text.")
        request_id = message["id"]
        if "method" in message:
            return Exchange(endpoint, message, headers).respond()
        # An older client's answer to the question that `_ask_in_stream` put.
        decide(endpoint.read_ticket(str(request_id)), approve=_is_approval(message.get("result")))
        return HttpResponse(status=202)
    except Fault as fault:
        return JsonResponse({"jsonrpc": "2.0", "id": request_id, "error": fault.error}, status=fault.status)


class Exchange:
    def __init__(self, endpoint: Endpoint, message: Json, headers: Mapping[str, str]) -> None:
        self.endpoint, self.headers = endpoint, headers
        self.id, self.method, self.params = message["id"], message["method"], message.get("params") or {}
        if not isinstance(self.params, dict):
            raise Fault(types.INVALID_PARAMS, "The params must be an object.")
        self.meta = meta if isinstance(meta := self.params.get("_meta"), dict) else {}
        self.version = self._find_version()
        self.is_stateless = self.version in MODERN_PROTOCOL_VERSIONS
        self.identity = {"name": endpoint.name, "version": version("callboard")}

    def respond(self) -> HttpResponseBase:
        handlers = {
            "initialize": self._initialize,
            "server/discover": self._discover,
            "ping": lambda: self._reply({}),
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
        }
        try:
            handler = handlers[self.method]
            parse_client_request(self.method, self.version, self.params or None)
        except KeyError:
            raise self._fault(types.METHOD_NOT_FOUND, "This server has no such method.", 404) from None
        except ValidationError as error:
            first = error.errors()[0]
            raise self._fault(types.INVALID_PARAMS, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
        try:
            return handler()
        except Refused as refusal:
            # The others, such as a rate limit, are answered as everywhere in the API.
            if refusal.status != 400:
                raise
            raise self._fault(types.INVALID_PARAMS, refusal.message) from None

    def _find_version(self) -> str:
        stated = self.meta.get(types.PROTOCOL_VERSION_META_KEY)
        if stated is None:
            requested = self.headers.get(VERSION_HEADER, UNSTATED_VERSION)
            known = KNOWN_PROTOCOL_VERSIONS
            if self.method == "initialize":
                requested = str(self.params.get("protocolVersion"))
                return requested if requested in HANDSHAKE_PROTOCOL_VERSIONS else LATEST_HANDSHAKE_VERSION
        else:
            requested, known = str(stated), MODERN_PROTOCOL_VERSIONS
            name = str(self.params.get("name", "")) if self.method == "tools/call" else None
            for header, value in write_routing_headers(requested, self.method, name).items():
                if self.headers.get(header, "") != value:
                    raise Fault(types.HEADER_MISMATCH, f"The header {header} must say what the body says.")
        if requested not in known:
            data: Json = {"supported": known, "requested": requested}
            raise Fault(types.UNSUPPORTED_PROTOCOL_VERSION, "That revision of the protocol is not supported.", **data)
        return requested

    def _initialize(self) -> HttpResponse:
        response = self._reply(
            {"protocolVersion": self.version, "capabilities": CAPABILITIES, "serverInfo": self.identity}
        )
        if _can_ask(self.params["capabilities"]):
            response[SESSION_HEADER] = CAN_ASK_PREFIX + uuid4().hex
        return response

    def _discover(self) -> HttpResponse:
        return self._reply({"supportedVersions": MODERN_PROTOCOL_VERSIONS, "capabilities": CAPABILITIES, **UNCACHED})

    def _list_tools(self) -> HttpResponse:
        cursor = self.params.get("cursor") or "0"
        if not (cursor.isdecimal() and len(cursor) < 10):
            raise Refused("invalid", "That cursor is not from this list.")
        offers, end = self.endpoint.list_offers(), int(cursor) + PAGE_SIZE
        tools = [
            {
                "name": offer.name,
                "description": offer.description,
                "inputSchema": self.endpoint.get_schema(offer),
                "annotations": {
                    "readOnlyHint": not (offer.command.is_write or KINDS[offer.skill.tool.kind].calls_other_commands)
                },
            }
            for offer in offers[int(cursor) : end]
        ]
        page = self._shape({"tools": [], "nextCursor": str(end) if end < len(offers) else None, **UNCACHED})
        # Put in afterwards, since shaping drops the nulls in a schema, such as a `const: null`.
        return JsonResponse(self._wrap(page | {"tools": tools}))

    def _call_tool(self) -> HttpResponseBase:
        name, arguments = self.params["name"], self.params.get("arguments") or {}
        if not self.is_stateless:
            can_ask = self.headers.get(SESSION_HEADER, "").startswith(CAN_ASK_PREFIX)
            turn = self.endpoint.call(name, arguments, can_ask=can_ask)
            return stream_text(self._ask_in_stream(turn)) if turn.is_paused else reply_with_json(self._conclude(turn))
        subject = hash_content(json.dumps([name, arguments], sort_keys=True))
        if ticket := self.params.get("requestState"):
            turn = self.endpoint.read_ticket(ticket, subject)
            if response := (self.params.get("inputResponses") or {}).get("approval"):
                turn = decide(turn, approve=_is_approval(response))
        else:
            turn = self.endpoint.call(name, arguments, can_ask=_can_ask(self.meta[types.CLIENT_CAPABILITIES_META_KEY]))
        if not turn.is_paused:
            return reply_with_json(self._conclude(turn))
        question = {
            "inputRequests": {"approval": _ask(turn)},
            "requestState": self.endpoint.write_ticket(turn, subject),
        }
        return self._reply({"resultType": "input_required", **question})

    def _ask_in_stream(self, turn: Turn) -> Iterator[str]:
        # It is too late for a 503, and the client may have approved a write whose outcome it has to hear.
        with closing(watch(turn)) as states:
            next(states)
            question = {"jsonrpc": "2.0", "id": self.endpoint.write_ticket(turn), **outlast_outage(_ask, turn)}
            yield f"data: {json.dumps(question)}\n\n"
            for turn in states:  # noqa: B007
                # Only a write can tell that the client has hung up.
                yield ":\n\n"
        with in_workspace(turn.workspace_id):
            result = outlast_outage(self._conclude, turn)
        yield from write_pieces(result, "data: ", "\n\n")

    def _conclude(self, turn: Turn) -> Json:
        result = self._shape(_present(turn))
        if (call := next(iter(turn.call_list), None)) and call.result_parts:
            _put_whole(result, call)
        return self._wrap(result)

    def _reply(self, result: Json) -> HttpResponse:
        return JsonResponse(self._wrap(self._shape(result)))

    def _shape(self, result: Json) -> Json:
        """Leaves out the fields that this revision lacks."""
        meta = {"_meta": {types.SERVER_INFO_META_KEY: self.identity}} if self.is_stateless else {}
        return serialize_server_result(self.method, self.version, result | meta)

    def _wrap(self, result: Json) -> Json:
        return {"jsonrpc": "2.0", "id": self.id, "result": result}

    def _fault(self, code: int, message: str, status: int = 400) -> Fault:
        # To an older client, 404 would mean that its session has ended.
        return Fault(code, message, status=status if self.is_stateless else 200)


def _can_ask(capabilities: Json) -> bool:
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and ("form" in modes or not modes)


def _ask(turn: Turn) -> Json:
    call = turn.call_list[0]
    message = f"Run {call.command} with {json.dumps(call.open_arguments, ensure_ascii=False)}? {call.description}"
    if earlier := find_repeated(call):
        message = f"{message.strip()} {describe_repeated(earlier.status)}"
    return {"method": "elicitation/create", "params": {"message": message.strip(), "requestedSchema": APPROVAL_FORM}}


def _is_approval(response: Any) -> bool:
    with suppress(ValidationError):
        result = types.ElicitResult.model_validate(response)
        return result.action == "accept" and (result.content or {}).get("approve") is True
    return False


def _present(turn: Turn) -> Json:
    call = next(iter(turn.call_list), None)
    error = (call and (UNSETTLED.get(call.status) or call.error)) or turn.error
    value = call.result if call else None
    texts = [error, _write_text(value)]
    if call and (page := call.read_page()) and page.has_more:
        texts.append(str(page))
    is_done = bool(call and call.ok)
    return {
        "resultType": "complete",
        "content": [{"type": "text", "text": text} for text in filter(None, texts)]
        or [{"type": "text", "text": "Done."}],
        "structuredContent": value if is_done and isinstance(value, dict) else None,
        "isError": not is_done,
    }


def _put_whole(result: Json, call: Call) -> None:
    """In the place of a long result's shortened form, which is of the same type."""
    escaped = (write_json(piece)[1:-1] for piece in read_result(call))
    text = read_result(call) if isinstance(call.result, str) else chain('"', escaped, '"')
    next(block for block in result["content"] if block["text"] == _write_text(call.result))["text"] = Later(text)
    if "structuredContent" in result:
        result["structuredContent"] = Later(read_result(call))


def _write_text(value: Any) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
