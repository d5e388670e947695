"""Reads OpenAI's chat messages and tools as the router's own values, for `route` and the benchmarks."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec

from apps.core.embeddings.words import spell_out
from apps.core.errors import Refused
from apps.core.schemas.validation import check_schema
from apps.inference.conversation import Conversation, Exchange, Function, Step
from apps.inference.text import from_json

PYTHON_TYPES = {"dict": "object", "float": "number", "int": "integer", "str": "string", "bool": "boolean"}
PYTHON_TYPES |= {"list": "array", "tuple": "array"}
READ_VERBS = {"get", "find", "search", "list", "check", "look", "lookup", "fetch", "retrieve", "show", "calculate"}
WRITE_VERBS = {"add", "book", "buy", "cancel", "change", "create", "delete", "edit", "make", "order", "pay", "play"}
WRITE_VERBS |= {"purchase", "refund", "remove", "rent", "reserve", "schedule", "send", "set", "transfer", "update"}


class Definition(msgspec.Struct):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    examples: tuple[str, ...] = ()


class Called(msgspec.Struct):
    name: str
    arguments: str | dict[str, Any] = ""


class ToolCall(msgspec.Struct):
    function: Called
    id: str = ""


class Part(msgspec.Struct):
    text: str = ""


class ChatMessage(msgspec.Struct):
    role: str
    content: str | list[Part] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str = ""

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


def read_tools(tools: Any, writes: Any = None) -> list[Function]:
    """Takes the nested form of Chat Completions and the flat one of Responses.

    `writes` names those that change something. Without it, their names have to tell.
    """
    flat = [tool.get("function", tool) for tool in _convert(tools, list[dict[str, Any]], "tools")]
    names = _convert(writes, set[str] | None, "writes")
    return [_read_function(each, names) for each in _convert(flat, list[Definition], "tools")]


def read_messages(messages: Any, now: datetime) -> Conversation:
    parsed = _convert(messages, list[ChatMessage], "messages")
    results = {message.tool_call_id: message.text for message in parsed if message.role == "tool"}
    exchanges: list[Exchange] = []
    for message in parsed:
        if message.role == "user":
            exchanges.append(Exchange(message.text))
        elif message.role == "assistant":
            last = exchanges.pop() if exchanges else Exchange("")
            steps = [_read_step(call.function, results.get(call.id, "")) for call in message.tool_calls or ()]
            exchanges.append(Exchange(last.message, [*last.steps, *steps], message.text))
    if not any(message.role == "user" for message in parsed):
        raise Refused("bad_input", "The messages hold none from the user.")
    instructions = "\n\n".join(message.text for message in parsed if message.role in ("system", "developer"))
    exchanges = [replace(exchange, number=number) for number, exchange in enumerate(exchanges, 1)]
    current = Exchange(exchanges[-1].message, exchanges[-1].steps)
    return Conversation(instructions=instructions, history=exchanges[:-1], current=current, now=now)


def _read_function(definition: Definition, writes: set[str] | None) -> Function:
    parameters = _as_json_schema(definition.parameters or {})
    try:
        check_schema(parameters)
    except Refused as refusal:
        raise Refused("bad_input", f"{definition.name}: {refusal.message}") from None
    name, description = definition.name, definition.description or ""
    is_write = _sounds_like_write(name, description) if writes is None else name in writes
    return Function(name, description, parameters, definition.examples, is_write=is_write)


def _sounds_like_write(name: str, description: str) -> bool:
    words = [*description.lower().split()[:1], *spell_out(name).split()]
    verbs = (verb for word in words for verb in (word, word.removesuffix("s")) if verb in READ_VERBS | WRITE_VERBS)
    return next(verbs, "") in WRITE_VERBS


def _as_json_schema(node: Any) -> Any:
    """Definitions written from Python code, the public benchmarks' among them, use Python's names for types."""
    if not isinstance(node, dict):
        return node
    schema = dict(node)
    if isinstance(kind := schema.pop("type", "any"), list) or kind != "any":
        schema["type"] = PYTHON_TYPES.get(str(kind), kind)
    if isinstance(node.get("properties"), dict):
        schema["properties"] = {name: _as_json_schema(each) for name, each in node["properties"].items()}
    if "items" in node:
        schema["items"] = _as_json_schema(node["items"])
    return schema


def _read_step(call: Called, result: str) -> Step:
    arguments = from_json(call.arguments) if isinstance(call.arguments, str) else call.arguments
    return Step(
        call.name, arguments if isinstance(arguments, dict) else {}, "done", from_json(result) or result or None
    )


def _convert(value: Any, shape: Any, what: str) -> Any:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise Refused("bad_input", f"The {what} are not as in OpenAI's chat API: {error}.") from None
