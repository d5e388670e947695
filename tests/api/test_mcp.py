"""An agent's commands as an MCP server, to the official SDK's client and on the wire."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult

from apps.agents.models import Agent
from apps.sessions.models import Call, Session
from tests.support.api_client import ApiClient, read_events
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.manual import read_examples

VERSION = "2026-07-28"
APPROVE = {"action": "accept", "content": {"approve": True}}
REFUND = {"name": "refund", "arguments": {"cents": 5}}

both_revisions = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def agent(workspace, customer_api):
    entries = [
        function_entry("order_status", customer_api.url + "/orders/{id}", id="string", region="string"),
        function_entry("refund", customer_api.url + "/refunds", method="POST", cents="integer"),
        {"name": "open_cart", "description": "Runs in the page."},
    ]
    fixed = {"x-tool-parameters": {"api_call:order_status": {"region": "eu"}}}
    deploy(agent := make_agent(workspace, *(make_tool(workspace, entry) for entry in entries), metadata=fixed))
    return agent


def run_async(coroutine):
    # On a thread of its own, since a browser that an earlier test started holds this one's event loop.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


@pytest.fixture
def use(live_server, agent, api, mode):
    async def connect(work, **options):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {api.key}"}, timeout=30) as http:
            transport = streamable_http_client(f"{live_server.url}/mcp/support", http_client=http)
            async with Client(transport, mode=mode, **options) as client:
                assert client.protocol_version == (VERSION if mode == "auto" else "2025-11-25")
                try:
                    return await work(client)
                except MCPError as error:
                    return error

    return lambda work, **options: run_async(connect(work, **options))


@both_revisions
def test_commands_are_listed_without_their_fixed_arguments(use):
    tools = use(lambda client: client.list_tools()).tools
    assert [(t.name, list(t.input_schema["properties"]), t.annotations.read_only_hint) for t in tools] == [
        ("order_status", ["id"], True),
        ("refund", ["cents"], False),
    ]
    assert not Session.unscoped.exists()


@pytest.mark.parametrize("mode", ["auto"])
def test_a_client_is_told_when_it_has_a_part_of_a_list(use, customer_api):
    customer_api.answer("GET", "/orders/42", [1, 2], headers={"X-Total-Count": "9"})
    content = use(lambda client: client.call_tool("order_status", {"id": "42"})).content
    assert [block.text for block in content] == ["[1, 2]", "Only a part of the list: 2 rows of 9."]


@both_revisions
def test_a_call_is_bound_validated_and_traced(use, customer_api):
    assert use(lambda c: c.call_tool("order_status", {"id": "42", "region": "us"})).structured_content == {"ok": True}
    call = Call.unscoped.get()
    assert (call.turn.session.channel, call.turn.status, call.fixed_by) == ("mcp", "completed", {"region": "agent"})
    assert use(lambda client: client.call_tool("order_status", {})).is_error
    assert use(lambda client: client.call_tool("open_cart", {})).code == -32602
    assert [request.target for request in customer_api.received] == ["/orders/42?region=eu"]


@both_revisions
@pytest.mark.parametrize(
    ("reply", "sent"),
    [(APPROVE, [{"cents": 5}]), ({"action": "accept", "content": {"approve": False}}, []), ({"action": "cancel"}, [])],
)
def test_a_write_is_made_only_if_the_clients_user_approves(use, customer_api, reply, sent):
    questions = []

    async def ask(context, params):
        questions.append((params.message, len(customer_api.received)))
        return ElicitResult(**reply)

    result = use(lambda client: client.call_tool(**REFUND), elicitation_callback=ask)
    assert questions == [('Run refund with {"cents": 5}? Runs refund.', 0)]
    assert (result.is_error, [request.json for request in customer_api.received]) == (not sent, sent)


@both_revisions
def test_a_client_that_cannot_ask_is_told_why_nothing_was_sent(use, customer_api):
    result = use(lambda client: client.call_tool(**REFUND))
    assert (result.is_error, customer_api.received) == (True, [])
    assert "a person has to approve it" in result.content[0].text


def test_the_manuals_example_runs(live_server, agent, api):
    exec(read_examples("mcp.md", "python")[0], names := {})
    assert run_async(names["check_order"](live_server.url, api.key)) == {"ok": True}


def post(api, method, params=None, *, query="", version=VERSION, headers=None):
    meta = {"protocolVersion": version, "clientCapabilities": {"elicitation": {}}}
    params = {**(params or {}), "_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}}
    routing = {"MCP-Protocol-Version": version, "Mcp-Method": method, "Mcp-Name": str(params.get("name", ""))}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return api.client.post(f"/mcp/support{query}", message, "application/json", headers=routing | (headers or {}))


def ask_for_refund(api):
    state = post(api, "tools/call", REFUND).json()["result"]["requestState"]
    return REFUND | {"requestState": state, "inputResponses": {"approval": APPROVE}}


def test_an_approval_works_once_and_only_for_its_own_arguments_and_key(agent, workspace, api, customer_api):
    approved = ask_for_refund(api)
    assert post(api, "tools/call", approved | {"arguments": {"cents": 5000}}).json()["error"]["code"] == -32602
    assert post(ApiClient(workspace), "tools/call", approved).json()["error"]["code"] == -32602
    unasked = post(api, "tools/call", REFUND | {"inputResponses": {"approval": APPROVE}}).json()["result"]
    assert (unasked["resultType"], customer_api.received) == ("input_required", [])
    assert [post(api, "tools/call", approved).json()["result"]["isError"] for _ in range(2)] == [False, False]
    assert len(customer_api.received) == 1


def test_a_write_that_needs_a_teammate_is_not_reported_as_done(workspace, api, customer_api):
    entry = function_entry("refund", customer_api.url, method="POST", cents="integer") | {"approval": "teammate"}
    deploy(make_agent(workspace, make_tool(workspace, entry)))
    result = post(api, "tools/call", ask_for_refund(api)).json()["result"]
    assert (result["isError"], customer_api.received) == (True, [])
    assert "waits for a teammate" in result["content"][0]["text"]


def test_a_late_approval_sends_nothing(agent, api, customer_api, settings):
    settings.APPROVAL_SECONDS = -1
    assert "not approved in time" in post(api, "tools/call", ask_for_refund(api)).json()["result"]["content"][0]["text"]
    assert customer_api.received == []


def test_an_older_client_that_hangs_up_leaves_nothing_to_approve(agent, api, customer_api, transactional_db):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": REFUND}
    response = api.client.post("/mcp/support", message, "application/json", headers={"Mcp-Session-Id": "asks-1"})
    _, question = next(read_events(response))
    response.close()
    api.client.post("/mcp/support", {"jsonrpc": "2.0", "id": question["id"], "result": APPROVE}, "application/json")
    assert (Call.unscoped.get().status, customer_api.received) == ("declined", [])


def test_a_command_that_is_switched_off_is_neither_listed_nor_sent(agent, api, customer_api):
    approved = ask_for_refund(api)
    Agent.unscoped.update(switched_off=["refund/refund"])
    assert [tool["name"] for tool in post(api, "tools/list").json()["result"]["tools"]] == ["order_status"]
    assert post(api, "tools/call", REFUND).json()["error"]["code"] == -32602
    assert (post(api, "tools/call", approved).json()["result"]["isError"], customer_api.received) == (True, [])


def test_a_visitors_fixed_arguments_apply(agent, api, customer_api):
    api.start(visitor={"id": "ana", "metadata": {"x-tool-parameters": {"api_call:order_status": {"id": "7"}}}})
    post(api, "tools/call", {"name": "order_status", "arguments": {"id": "8"}}, query="?visitor=ana")
    assert customer_api.last.path == "/orders/7"


def test_a_long_list_comes_in_pages(agent, api, monkeypatch):
    monkeypatch.setattr("apps.api.mcp.protocol.PAGE_SIZE", 1)
    first = post(api, "tools/list").json()["result"]
    last = post(api, "tools/list", {"cursor": first["nextCursor"]}).json()["result"]
    assert ([t["name"] for t in first["tools"] + last["tools"]], "nextCursor" in last) == (
        ["order_status", "refund"],
        False,
    )


@pytest.mark.parametrize(
    ("method", "options", "status", "code"),
    [
        ("tools/list", {"headers": {"Mcp-Method": "tools/call"}}, 400, -32020),
        ("tools/list", {"version": "2099-01-01"}, 400, -32022),
        ("tools/list", {"params": {"cursor": "x"}}, 400, -32602),
        ("tools/call", {"params": {"name": "refund", "arguments": []}}, 400, -32602),
        ("ping", {}, 404, -32601),
        ("prompts/list", {}, 404, -32601),
        ("tools/list", {"headers": {"Authorization": "Bearer wrong"}}, 401, "authentication_failed"),
        ("tools/list", {"headers": {"Origin": "https://other.example"}}, 403, "bad_origin"),
        ("tools/list", {"query": "?environment=draft"}, 400, "invalid"),
        ("tools/list", {"query": "?environment=staging"}, 409, "not_deployed"),
        ("tools/list", {"query": "?visitor="}, 400, "invalid"),
        ("tools/list", {"query": "?vistor=ana"}, 400, "invalid"),
    ],
)
def test_a_faulty_request_gets_the_protocols_error(agent, api, method, options, status, code):
    response = post(api, method, **options)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


@pytest.mark.parametrize(("body", "code"), [("{", -32700), ("[]", -32600), ('{"jsonrpc": "2.0", "id": null}', -32600)])
def test_a_body_that_is_not_one_message_is_refused(agent, api, body, code):
    assert api.client.post("/mcp/support", body, "application/json").json()["error"]["code"] == code


def test_only_an_editors_key_of_the_same_workspace_gets_in(agent, workspace, other_workspace, api):
    assert post(ApiClient(other_workspace), "tools/list").status_code == 404
    assert post(ApiClient(workspace, "viewer"), "tools/list").status_code == 403
    assert api.client.get("/mcp/support").status_code == 405
