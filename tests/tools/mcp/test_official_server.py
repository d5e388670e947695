"""Callboard as a client of the official SDK's server."""

import shlex

import pytest
from django.core.management import call_command

from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.tools.calling.commands import bind_secrets
from apps.tools.calling.commands import call_command as call_tool
from apps.tools.calling.context import CallContext
from apps.tools.definitions.compiling import compile_entry
from apps.tools.models import Tool
from tests.support.building import deploy, make_agent
from tests.support.manual import read_examples
from tests.support.model_server import calls, says
from tests.support.tool_calls import no_files
from tests.tools.mcp.servers import TOKEN


def write_example(warehouse):
    return read_examples("mcp.md", "yaml")[0].replace("https://warehouse.example/mcp", warehouse["url"])


def define(url, token=TOKEN):
    return compile_entry({"name": "w", "mcp": {"url": url, "headers": {"Authorization": f"Bearer {token}"}}}, no_files)


def run(compiled, name, **arguments):
    [command] = [command for command in compiled.tool.commands if command.name == name]
    context = CallContext(secrets=bind_secrets(compiled.tool, compiled.secret_values))
    return call_tool(compiled.tool, command, arguments, context)


def test_its_tools_import_as_writes_whatever_it_claims(warehouse):
    compiled = define(warehouse["url"])
    assert [(c.name, c.description, c.needs_approval) for c in compiled.tool.commands] == [
        ("count_stock", "Counts the items in stock.", True),
        ("stock_reserve", "Reserves items.", True),
        ("show_label", "Shows a shipping label.", True),
    ]
    assert compiled.secret_values == {"w_token": TOKEN}
    assert (warehouse["requests"][-1][0] == "DELETE") == warehouse["has_sessions"]


def test_results_errors_and_files_come_through(warehouse):
    compiled = define(warehouse["url"])
    # The SDK refuses the stateless call unless the marked argument is in its header too.
    counted = run(compiled, "count_stock", sku=" Größe\n1")
    assert (counted.value, counted.status_code) == ({"sku": " Größe\n1", "count": 7}, 200)
    assert counted.request_headers["Authorization"] == "Bearer REDACTED"
    failed = run(compiled, "stock_reserve", sku="A", count=9)
    assert (failed.outcome, "Only 7 are left." in failed.value) == ("failed", True)
    assert run(compiled, "show_label").value == "The label:\nA file of type image/png. Its content is not shown."


def test_a_closing_slash_makes_no_difference(warehouse):
    assert run(define(warehouse["url"] + "/"), "stock_reserve", sku="A", count=1).ok
    assert warehouse["reservations"] == [("A", 1)]


def test_a_wrong_key_or_path_is_named(warehouse):
    with pytest.raises(Refused, match=r"401 Unauthorized\. Check the tool's authentication"):
        define(warehouse["url"], token="wrong-token")
    with pytest.raises(Refused, match=r"404 Not Found.*Streamable HTTP endpoint"):
        define(warehouse["url"].replace("/mcp", "/sse"))


def test_a_turn_reads_at_once_and_writes_after_approval(warehouse, workspace, api, model_server):
    body = {"definition": load_document(write_example(warehouse)), "secrets": {"warehouse_token": TOKEN}}
    api("POST", "tools/", body, expect=201)
    deploy(make_agent(workspace, Tool.unscoped.get(), metadata={"x-tool-parameters": {"mcp:warehouse": {"sku": "A"}}}))
    model_server.script(calls("count_stock"), calls("stock_reserve", sku="B", count=2), says("Reserved."))
    chat = api.start()
    turn = chat.send("Reserve two if there are any")
    assert (turn["status"], turn["calls"][0]["result"]["count"]) == ("needs_confirmation", 7)
    assert warehouse["reservations"] == []
    assert chat.confirm(turn)["answer"] == "Reserved."
    assert warehouse["reservations"] == [("A", 2)]


def test_the_manuals_command_prints_what_it_shows(warehouse, tmp_path, monkeypatch, capsys):
    (tmp_path / "warehouse.yaml").write_text(write_example(warehouse))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAREHOUSE_TOKEN", TOKEN)
    line, _, output = read_examples("mcp.md", "console")[0].removeprefix("$ callboard ").partition("\n")
    call_command(*shlex.split(line))
    assert capsys.readouterr().out == output


def test_a_workspace_file_imports_with_its_own_secret(warehouse, db, tmp_path, monkeypatch):
    entry = write_example(warehouse).replace("\n", "\n    ")
    secrets = "secrets: {warehouse_token: {env: STOCK_KEY}}"
    (path := tmp_path / "acme.yaml").write_text(f"workspace: acme\n{secrets}\ntools:\n  - {entry}")
    monkeypatch.setenv("STOCK_KEY", TOKEN)
    call_command("apply", str(path))
    assert Tool.unscoped.get().commands(manager="unscoped").count() == 3
