"""The model's own function calling in a plain loop, as an SDK runs it, with approval before each write."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import openai

from benchmarks.conversations.apis.serving import Api
from benchmarks.conversations.contenders.callboard import Checkout, build_environment
from benchmarks.conversations.contenders.chats import REPLY_SECONDS, Contender, Reply
from benchmarks.conversations.processes import NotRun, start
from benchmarks.conversations.transcripts import Call

MAX_ROUNDS = 8
MAX_TOKENS = 512
TAGGED_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|$)", re.DOTALL)


class LoopChat:
    def __init__(self, client: openai.OpenAI, model: str, api: Api) -> None:
        self.client, self.model, self.api = client, model, api
        system = f"{api.instructions}\nToday is {datetime.now(UTC):%A, %Y-%m-%d}."
        self.messages: list[Any] = [{"role": "system", "content": system}]
        self.tools: list[Any] = [
            {
                "type": "function",
                "function": {"name": name, "description": entry.description, "parameters": entry.schema},
            }
            for name, entry in api.operations.items()
        ]
        # Writes, by the id of their call.
        self.waiting: dict[str, Call] = {}
        self.rounds = 0

    def say(self, message: str) -> Reply:
        self._settle(approve=False)
        self.messages.append({"role": "user", "content": message})
        self.rounds = 0
        return self._run()

    def decide(self, approve: bool) -> Reply:
        self._settle(approve)
        return self._run()

    def _settle(self, approve: bool) -> None:
        for id, call in self.waiting.items():
            self._give(id, self._send(call) if approve else "The user did not approve this call, so it was not made.")
        self.waiting = {}

    def _run(self) -> Reply:
        while self.rounds < MAX_ROUNDS:
            self.rounds += 1
            try:
                text, calls = self._complete()
            except openai.APIError as error:
                return Reply(error=str(error)[:300])
            if not calls:
                return Reply(text)
            for id, call in calls.items():
                if problem := self._check(call):
                    self._give(id, problem)
                elif self.api.operations[call.command].is_write:
                    self.waiting[id] = call
                else:
                    self._give(id, self._send(call))
            if self.waiting:
                return Reply(offers=list(self.waiting.values()))
        return Reply(error=f"It was still calling functions after {MAX_ROUNDS} rounds.")

    def _complete(self) -> tuple[str, dict[str, Call]]:
        completion = self.client.chat.completions.create(
            model=self.model,
            messages=self.messages,
            tools=self.tools,
            temperature=0,
            max_tokens=MAX_TOKENS,
            extra_body={"chat_template_kwargs": {"enable_thinking": False}},
        )
        message = completion.choices[0].message
        text = message.content or ""
        listed = [call.model_dump(include={"id", "type", "function"}) for call in message.tool_calls or ()]
        self.messages.append({"role": "assistant", "content": text} | ({"tool_calls": listed} if listed else {}))
        calls = {call["id"]: _read_call(call["function"]) for call in listed}
        # A server with no parser for the model's calls leaves them in the text, where its template asked for them.
        for index, tagged in enumerate(TAGGED_CALL.findall(text)):
            calls[f"call_{len(self.messages)}_{index}"] = _read_call(tagged)
        return text, calls

    def _check(self, call: Call) -> str:
        if call.command not in self.api.operations:
            return "Error: that is not a call of one of the functions, with its arguments as a JSON object."
        required = self.api.operations[call.command].schema["required"]
        missing = [name for name in required if call.arguments.get(name) is None]
        return f"Error: missing arguments: {', '.join(missing)}." if missing else ""

    def _send(self, call: Call) -> str:
        reply = self.api.send(call)
        return reply.text if reply.ok and reply.text else f"HTTP {reply.status_code} {reply.text}"

    def _give(self, id: str, result: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": id, "content": result})


@contextmanager
def enter_loop(folder: Path, model_url: str) -> Iterator[Contender]:
    started, key = time.monotonic(), os.environ.get("CALLBOARD_MODEL_API_KEY")
    with ExitStack() as stack:
        if not model_url:
            model_url, key = stack.enter_context(_serve_embedded_model(folder))
        client = openai.OpenAI(base_url=model_url, api_key=key or "none", timeout=REPLY_SECONDS, max_retries=0)
        try:
            model = os.environ.get("CALLBOARD_MODEL") or client.models.list().data[0].id
        except openai.APIError as error:
            raise NotRun(f"{model_url} lists no model: {error}") from error
        yield Contender(lambda api: LoopChat(client, model, api), time.monotonic() - started)


@contextmanager
def _serve_embedded_model(folder: Path) -> Iterator[tuple[str, str]]:
    def read_state() -> dict[str, str]:
        with suppress(OSError, ValueError):
            return json.loads((folder / "data" / "model.json").read_text())
        return {}

    command, environment = [*Checkout().command, "model", "serve"], build_environment(folder)
    with start(command, folder / "model.log", lambda: read_state().get("url"), cwd=folder, env=environment):
        yield read_state()["url"], read_state()["key"]


def _read_call(written: Any) -> Call:
    """From `{"name", "arguments"}`. Either the whole or the arguments may still be JSON text."""
    try:
        call = json.loads(written) if isinstance(written, str) else written
        arguments = call.get("arguments") or {}
        return Call(str(call["name"]), dict(json.loads(arguments) if isinstance(arguments, str) else arguments))
    except (ValueError, TypeError, KeyError, AttributeError):
        return Call("", {})
