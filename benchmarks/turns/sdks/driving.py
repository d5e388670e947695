"""Runs inside an SDK's environment: reads a line of conversations, holds them, and prints a line of answers."""

import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import uvloop

from benchmarks.turns.scenario import API_TOKEN, Converse, Tool, hold_all, list_tools

CallApi = Callable[..., Awaitable[str]]
# Makes the agent, given the model's URL and a function for each tool.
Build = Callable[[str, dict[Tool, CallApi]], Converse]


def drive(build: Build) -> None:
    uvloop.run(_drive(build, url=sys.argv[1], tool_count=int(sys.argv[2])))


async def _drive(build: Build, url: str, tool_count: int) -> None:
    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {API_TOKEN}"}) as client:

        def bind(tool: Tool) -> CallApi:
            async def call_api(**arguments: Any) -> str:
                async with client.get(tool.path, params=arguments) as reply:
                    return await reply.text()

            return call_api

        converse = build(f"{url}/v1", {tool: bind(tool) for tool in list_tools(tool_count)})
        for line in sys.stdin:
            print(json.dumps(await hold_all(converse, json.loads(line))), flush=True)
