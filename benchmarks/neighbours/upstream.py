"""The scripted model and API, with what the busy workspace needs of them."""

import json
from functools import cache
from typing import Any

from aiohttp import web

from benchmarks.turns.scenario import list_tools
from benchmarks.turns.scripted import Scripted

# The neighbour's. Enough for the shortlist's model to be loaded and used.
TOOLS = list_tools(200)
REPLY_BYTES = 10**7
SECRET = "the-busy-workspaces-key"


@cache
def write_reply() -> bytes:
    """Ordinary rows. The last echoes the key, so the whole reply has to be redacted."""
    row = {
        "ref": "A0",
        "state": "open",
        "total": 42.5,
        "tags": ["web", "gift"],
        "buyer": {"name": "Ann", "city": "Ely"},
    }
    rows = [{"id": 100_000 + number, **row} for number in range(REPLY_BYTES // len(json.dumps({"id": 10**7, **row})))]
    return json.dumps([*rows, {"key": SECRET}]).encode()


class Upstream(Scripted):
    """Message A0 is the busy workspace's. The model calls the first tool that it is offered."""

    async def _look_up(self, request: web.Request) -> web.Response:
        if request.match_info["subject"] == "large":
            return web.Response(body=write_reply(), content_type="application/json")
        return await super()._look_up(request)

    def _call(self, number: int, offered: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return super()._call(number, offered if number else offered[:1])
