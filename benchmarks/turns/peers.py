"""The other products, each set up as its manual advises, with telemetry and update checks off."""

import asyncio
import json
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import socketio

from benchmarks.turns.contenders import Contender, is_up, open_client, post, stream_completion
from benchmarks.turns.environments import prepare_environment
from benchmarks.turns.processes import ROOT, find_free_port, start
from benchmarks.turns.scenario import API_TOKEN, INSTRUCTIONS, MODEL, hold_all, write_openapi
from benchmarks.turns.scripted import Scripted

History = list[dict[str, str]]

LITELLM_KEY = "sk-benchmark"
OPEN_WEBUI_SETTINGS = {
    "OFFLINE_MODE": "true",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "ENABLE_OLLAMA_API": "false",
    "ENABLE_BASE_MODELS_CACHE": "true",
    "RAG_EMBEDDING_ENGINE": "openai",
    "GLOBAL_LOG_LEVEL": "WARNING",
}


@asynccontextmanager
async def enter_sdk(name: str, scripted: Scripted, folder: Path) -> AsyncIterator[Contender]:
    """An SDK is called in its own process, so it pays for no web server, key check or storage."""
    programs, version = prepare_environment(name)
    module = f"benchmarks.turns.sdks.{name.replace('-', '_')}"
    command = (programs / "python", "-m", module, scripted.url, len(scripted.tools))
    options = {"settings": {"PYTHONPATH": ROOT}, "stdin": PIPE, "stdout": PIPE, "limit": 2**26}
    async with start(name, *command, folder=folder, **options) as program:

        async def hold(conversations: list[list[str]]) -> dict[str, str]:
            program.process.stdin.write(json.dumps(conversations).encode() + b"\n")
            if not (line := await program.process.stdout.readline()):
                raise program.explain(f"{name} stopped.")
            return json.loads(line)

        yield Contender(version, program, hold)
        program.process.stdin.close()


@asynccontextmanager
async def enter_litellm(scripted: Scripted, folder: Path) -> AsyncIterator[Contender]:
    """The proxy makes the calls itself, through its gateway from OpenAPI to MCP. It has no database."""
    programs, version = prepare_environment("litellm")
    (folder / "shop.json").write_text(json.dumps(write_openapi(scripted.tools, scripted.url)))
    model = {"model": f"openai/{MODEL}", "api_base": f"{scripted.url}/v1", "api_key": "none"}
    shop = {"url": scripted.url, "spec_path": str(folder / "shop.json")}
    config = {
        "model_list": [{"model_name": MODEL, "litellm_params": model}],
        "mcp_servers": {"shop": shop | {"auth_type": "bearer_token", "auth_value": API_TOKEN}},
        "general_settings": {"master_key": LITELLM_KEY},
        "litellm_settings": {"telemetry": False},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    settings = {"LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    port = find_free_port()
    command = (programs / "litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", port)
    async with (
        start("litellm", *command, folder=folder, settings=settings) as program,
        open_client(f"http://127.0.0.1:{port}", LITELLM_KEY) as client,
    ):
        await program.wait_until(lambda: is_up(client, "/health/liveliness"))
        tools = [{"type": "mcp", "server_url": "litellm_proxy", "server_label": "shop", "require_approval": "never"}]

        async def answer(history: History) -> str:
            body = {"model": MODEL, "messages": history, "tools": tools}
            return "".join([text async for text in stream_completion(client, "/v1/chat/completions", body)])

        yield Contender(version, program, partial(hold_all, partial(_converse, answer)))


@asynccontextmanager
async def enter_open_webui(scripted: Scripted, folder: Path) -> AsyncIterator[Contender]:
    """Its cheapest way: a temporary chat, which is not stored, with no title, tags or built-in tools."""
    programs, version = prepare_environment("open-webui")
    server = {"url": scripted.url, "path": "openapi.json", "auth_type": "bearer", "key": API_TOKEN}
    settings = OPEN_WEBUI_SETTINGS | {
        "DATA_DIR": folder,
        "OPENAI_API_BASE_URL": f"{scripted.url}/v1",
        "TOOL_SERVER_CONNECTIONS": json.dumps(
            [server | {"type": "openapi", "info": {"id": "shop"}, "config": {"enable": True}}]
        ),
    }
    port = find_free_port()
    url, command = f"http://127.0.0.1:{port}", (programs / "open-webui", "serve", "--host", "127.0.0.1", "--port", port)
    async with start("open-webui", *command, folder=folder, settings=settings) as program, open_client(url) as client:
        await program.wait_until(lambda: is_up(client, "/health"))
        account = {"name": "Bench", "email": "bench@example.com", "password": uuid4().hex}
        token = (await post(client, "/api/v1/auths/signup", account))["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        # When it makes the calls itself, it streams over Socket.IO, as to its own page.
        socket, answers = socketio.AsyncClient(handle_sigint=False), {}

        @socket.on("events")
        def take_event(event: dict[str, Any]) -> None:
            if event["data"]["type"] == "chat:completion" and (data := event["data"]["data"]).get("done"):
                answers[event["message_id"]].set_result(data["output"][-1]["content"][0]["text"])

        async def answer(history: History) -> str:
            answers[message_id := str(uuid4())] = asyncio.Future()
            body = {"model": MODEL, "messages": history, "stream": True, "tool_ids": ["server:shop"]}
            await post(client, "/api/chat/completions", body | {"chat_id": f"temporary:{socket.sid}", "id": message_id})
            return await asyncio.wait_for(answers[message_id], 60)

        await socket.connect(url, auth={"token": token}, transports=["websocket"], socketio_path="/ws/socket.io")
        try:
            yield Contender(version, program, partial(hold_all, partial(_converse, answer)))
        finally:
            await socket.disconnect()


async def _converse(answer: Callable[[History], Awaitable[str]], messages: list[str]) -> list[str]:
    history = [{"role": "system", "content": INSTRUCTIONS}]
    for message in messages:
        history.append({"role": "user", "content": message})
        history.append({"role": "assistant", "content": await answer(history)})
    return [each["content"] for each in history if each["role"] == "assistant"]
