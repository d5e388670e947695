"""MCP servers on loopback: one on the official SDK, and one whose every reply a test writes."""

import json
import socket
import threading
from contextlib import contextmanager
from typing import Annotated, Any

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field
from starlette.responses import Response

TOKEN = "warehouse-token-0123"


def make_warehouse(reservations):
    server = MCPServer("warehouse", log_level="CRITICAL")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def count_stock(sku: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Sku"})]) -> dict[str, Any]:
        """Counts the items in stock."""
        return {"sku": sku, "count": 7}

    @server.tool(name="stock.reserve")
    async def reserve(sku: str, count: int, context: Context) -> dict[str, Any]:
        """Reserves items."""
        await context.report_progress(1, 2)
        if count > 7:
            raise ToolError("Only 7 are left.")
        reservations.append((sku, count))
        return {"reserved": count}

    @server.tool()
    def show_label():
        """Shows a shipping label."""
        return ["The label:", Image(data=b"png", format="png")]

    return server


@contextmanager
def run_warehouse(*, is_stateless_known=True, **options):
    """Yields its address, and what it was asked. An older server knows nothing of the stateless revision."""
    state = {"reservations": [], "requests": []}
    app = make_warehouse(state["reservations"]).streamable_http_app(**options)

    async def guard(scope, receive, send):
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            state["requests"].append((scope["method"], headers))
            if headers.get("authorization") != f"Bearer {TOKEN}":
                return await Response(status_code=401)(scope, receive, send)
            if not is_stateless_known and headers.get("mcp-protocol-version", "") > "2026":
                return await Response("Unsupported protocol version", status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(guard, log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield state | {"address": f"127.0.0.1:{listener.getsockname()[1]}"}
        server.should_exit = True
        thread.join()


def list_tool(name, description="", **properties):
    return {"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}}


class ScriptedServer:
    """Speaks 2025-11-25, with sessions. `on_call(message, handler)` answers a call."""

    def __init__(self, api):
        self.api, self.url = api, f"{api.url}/mcp"
        self.pages = [[list_tool("act")]]
        self.sessions, self.opened = set(), 0
        self.on_call = lambda message, handler: answer(handler, message, {"content": [{"type": "text", "text": "OK"}]})
        api.on("POST", "/mcp", self.respond)

    @property
    def calls(self):
        return [r for r in self.api.received if r.body and r.json.get("method") == "tools/call"]

    def respond(self, request, handler):
        message, session = request.json, request.headers["Mcp-Session-Id"]
        method = message.get("method")
        if method == "initialize":
            self.opened += 1
            self.sessions.add(session := f"s{self.opened}")
            answer(handler, message, {"protocolVersion": "2025-11-25"}, headers={"Mcp-Session-Id": session})
        elif session not in self.sessions:
            handler.reply(status=404 if session else 400)
        elif method == "tools/list":
            page = int(message["params"].get("cursor", 0))
            more = {"nextCursor": str(page + 1)} if page + 1 < len(self.pages) else {}
            answer(handler, message, {"tools": self.pages[page], **more})
        elif method == "tools/call":
            self.on_call(message, handler)
        else:
            handler.reply(status=202)


def answer(handler, message, result, **options):
    handler.reply({"jsonrpc": "2.0", "id": message["id"], "result": result}, **options)


def stream(handler, *messages, opening=""):
    events = "".join(f"event: message\r\ndata: {json.dumps(message)}\r\n\r\n" for message in messages)
    handler.reply((opening + events).encode(), headers={"Content-Type": "text/event-stream; charset=utf-8"})
