"""What the busy workspace does. Each load fails the run unless Callboard really does the work.

Large bodies are made beforehand and large replies are not parsed, since the neighbour's client shares this process.
"""

import io
import json
from itertools import count
from typing import Any

from benchmarks.neighbours.installation import Installation
from benchmarks.neighbours.upstream import REPLY_BYTES, SECRET, write_reply
from benchmarks.turns.contenders import post
from benchmarks.turns.scenario import PARAMETERS, Tool, write_openapi
from benchmarks.turns.scripted import write_answer

OPERATIONS = 5000
MESSAGE = {"message": "Look up A0."}
ANSWER = write_answer(0).encode()
MAKE_EMBED = """
from apps.agents.embeds.editing import save_embed
from apps.agents.models import Agent, Embed
from apps.tenants.scoping import in_workspace
agent = Agent.unscoped.get(name="page")
with in_workspace(agent.workspace):
    print(save_embed(embed=Embed(agent=agent, environment="production"), actor=None, origins=["a.example"]).key)
"""


class Load:
    is_for_sqlite = False

    def __init__(self, installation: Installation) -> None:
        self.installation, self.client = installation, installation.busy

    async def prepare(self) -> None:
        pass

    async def run(self) -> None:
        raise NotImplementedError

    async def deploy(self, tool: dict[str, Any], **more: Any) -> None:
        await post(self.client, "/api/v1/apply/", {"file": write_file(tool) | more, "deploy": "production"})

    async def expect(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        *,
        status: int = 200,
        holds: bytes,
        least: int = 0,
        **headers: str,
    ) -> bytes:
        """The end of a reply, which must have at least `least` bytes and hold `holds` near that end."""
        size, end = 0, b""
        async with self.client.request(method, path, data=io.BytesIO(body), headers=headers) as reply:
            async for chunk in reply.content.iter_any():
                size, end = size + len(chunk), (end + chunk)[-20_000:]
        if reply.status != status or size < least or holds not in end:
            raise self.installation.server.explain(f"{path} answered {reply.status} in {size} bytes: {end[-500:]!r}.")
        return end


class ClientResult(Load):
    """An anonymous visitor's page gives a function's result of 600 KB, nested 190 deep."""

    async def prepare(self) -> None:
        await self.deploy({"name": "page", "description": "Reads the page.", "parameters": PARAMETERS})
        self.path = f"/widget/{await self.installation.manage('shell', '--no-imports', '-c', MAKE_EMBED)}"
        self.result = '{"ref":"A0","in":' * 190 + json.dumps(["A0"] * 100_000) + "}" * 190

    async def run(self) -> None:
        proofs = json.loads(await self.ask("start", "{}", holds=b"conversation", status=201))
        events = await self.ask("send", json.dumps(proofs | MESSAGE), holds=b"needs_client_result")
        turn = json.loads(events.rpartition(b"data: ")[2])
        fields = json.dumps(proofs | {"turn": turn["id"], "call": turn["calls"][0]["id"], "outcome": "done"})
        await self.ask("result", f'{fields[:-1]},"result":{self.result}}}', holds=ANSWER)

    async def ask(self, action: str, body: str, **expected: Any) -> bytes:
        return await self.expect(
            "POST", f"{self.path}/{action}/", body.encode(), Origin="https://a.example", **expected
        )


class Reply(Load):
    """A turn whose API answers with 10 MB."""

    async def prepare(self) -> None:
        write_reply()
        request = {"method": "GET", "url": f"{self.installation.upstream_url}/large/list"}
        tool = {"name": "large", "description": "Lists it all.", "api_call": request, "parameters": PARAMETERS}
        await self.deploy(tool | {"auth": {"bearer": "key"}}, secrets={"key": {"value": SECRET}})

    async def run(self) -> None:
        await self.ask(await self.start())

    async def start(self) -> str:
        return f"/api/v1/sessions/{(await post(self.client, '/api/v1/sessions/', {'agent': 'large'}))['id']}/turns/"

    async def ask(self, turns: str) -> None:
        await self.expect("POST", turns, json.dumps(MESSAGE).encode(), holds=b"REDACTED", least=REPLY_BYTES * 3 // 4)


class Listing(Reply):
    """Listing eight such turns."""

    async def prepare(self) -> None:
        await super().prepare()
        self.turns = await self.start()
        for _ in range(8):
            await self.ask(self.turns)

    async def run(self) -> None:
        await self.expect("GET", self.turns, holds=b"REDACTED", least=6 * REPLY_BYTES)


class Import(Load):
    """Importing and deploying 5,000 operations through the API, and opening a conversation on that release."""

    async def prepare(self) -> None:
        self.body = json.dumps({"file": write_large_file(self.installation), "deploy": "production"}).encode()
        self.rounds = count()

    async def run(self) -> None:
        # Every operation changes each time.
        body = self.body.replace(b"Looks up", b"Look-up %d of" % next(self.rounds))
        await self.expect("POST", "/api/v1/apply/", body, holds=b"Deploy many release")
        # With a visitor, the web process loads the release.
        await post(self.client, "/api/v1/sessions/", {"agent": "many", "visitor": {"id": "ann"}})


class EmptyObjects(Load):
    """An `apply/` body of 31 MB that holds nothing but `{},{},`."""

    async def prepare(self) -> None:
        self.body = b'{"file":{"workspace":"busy","tools":[' + b"{}," * (31 * 10**6 // 3) + b"{}]}}"

    async def run(self) -> None:
        await self.expect("POST", "/api/v1/apply/", self.body, status=413, holds=b"body_too_large")


class DryRun(Load):
    """`callboard apply --dry-run` of 5,000 operations, on the server's own command line."""

    is_for_sqlite = True

    async def prepare(self) -> None:
        file = write_large_file(self.installation, "rehearsed")
        (self.installation.folder / "large.json").write_text(json.dumps(file))

    async def run(self) -> None:
        report = await self.installation.manage("apply", "large.json", "--deploy", "production", "--dry-run")
        if "Deploy rehearsed release 1" not in report:
            raise self.installation.server.explain(f"The dry run printed {report!r}.")


def write_file(tool: dict[str, Any]) -> dict[str, Any]:
    agent = {"name": tool["name"], "instructions": "Look it up.", "skills": [tool["name"]]}
    return {"workspace": "busy", "tools": [tool], "agents": [agent]}


def write_large_file(installation: Installation, name: str = "many") -> dict[str, Any]:
    document = write_openapi([Tool(f"thing{n}", "status") for n in range(OPERATIONS)], installation.upstream_url)
    return write_file({"name": name, "openapi": {"document": json.dumps(document)}})


LOADS: dict[str, type[Load]] = {
    "client-result": ClientResult,
    "reply": Reply,
    "listing": Listing,
    "import": Import,
    "empty-objects": EmptyObjects,
    "dry-run": DryRun,
}
