import json

import pytest

from apps.core.errors import Refused
from apps.tools.definitions.compiling import compile_entry, write_entry
from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import calls, says

SCRIPT = """#!/usr/bin/env gptscript
# A comment.
Name: Poet
Description: Writes a poem
  about a city.
Param: city: The city
Tools: look up
Context: style
Temperature: 0.2

Write a poem about ${city}.
Note: keep it short.

---
name: style

#!sys.echo
Always rhyme.
---
!markdown
Not a tool.
---
Name: look up
Args: city: The city

#!URL/cities/${CITY}?lang=en
"""


def script_entry(content, *, allowed_hosts=(), **more):
    block = {"content": content, "allowed_hosts": list(allowed_hosts)}
    return {"name": "poet", "type": "gptscript", "gptscript": block, **more}


@pytest.fixture
def run(api, workspace, model_server):
    """Deploys a script, has the agent call it, and gives the turn. `inside` is what the script's model says."""

    def run(entry, *inside, **arguments):
        deploy(make_agent(workspace, make_tool(workspace, entry)))
        model_server.script(calls("poet", **arguments), *inside)
        model_server.otherwise = lambda body: says("Here it is.")
        return api.start().send(f"A poem please {arguments}")

    return run


def test_a_script_runs_its_prompt_with_its_context_and_sub_tools(run, customer_api, model_server):
    entry = script_entry(SCRIPT.replace("URL", customer_api.url), commands={"look_up": {"approval": "read_only"}})
    turn = run(entry, calls("look_up", city="São/Paulo"), says("Roses are red."), city="São/Paulo")

    outer, inner, *_ = model_server.requests
    assert [tool["function"]["name"] for tool in outer["tools"] + inner["tools"]] == ["poet", "look_up"]
    assert outer["tools"][0]["function"]["description"] == "Writes a poem about a city."
    assert "Always rhyme.\n\nWrite a poem about ${city}.\nNote: keep it short." in inner["messages"][0]["content"]
    assert json.loads(inner["messages"][1]["content"]) == {"city": "São/Paulo"}
    assert customer_api.last.target == "/cities/S%C3%A3o%2FPaulo?lang=en"
    assert customer_api.last.json == {"city": "São/Paulo"}
    assert [(call["command"], call["ok"]) for call in turn["calls"]] == [
        ("poet", True),
        ("style", True),
        ("look_up", True),
    ]
    assert turn["calls"][0]["result"] == "Roses are red."


def test_a_write_inside_a_script_is_not_sent_unless_an_editor_allowed_it(run, customer_api):
    turn = run(script_entry(SCRIPT.replace("URL", customer_api.url)), calls("look_up", city="Oslo"), city="Oslo")
    assert (turn["status"], turn["calls"][-1]["status"], customer_api.received) == ("completed", "declined", [])


def test_a_script_that_calls_itself_runs_out_of_budget(api, workspace, model_server):
    deploy(make_agent(workspace, make_tool(workspace, script_entry("Name: loop\nTools: loop\n\nCall yourself."))))
    model_server.otherwise = lambda body: says("No.") if body["messages"][-1]["role"] == "tool" else calls("poet")
    turn = api.start().send("Go")
    assert (turn["status"], len(turn["calls"])) == ("completed", 6)
    assert "limited to" in turn["calls"][-1]["error"]


def test_sys_abort_fails_the_script(run):
    turn = run(script_entry("Tools: sys.abort\n\nGive up."), calls("sys_abort", message="No muse."))
    assert (turn["calls"][0]["status"], turn["calls"][0]["error"]) == ("failed", "The script stopped: No muse.")


def test_a_page_is_fetched_as_text_from_listed_hosts_alone(run, start_api):
    listed, other = start_api(), start_api()
    page = b"<h1>Fish</h1><script>hidden()</script><p>&amp; chips</p>"
    listed.answer("GET", "/menu", page, headers={"Content-Type": "text/html"})
    entry = script_entry("Tools: sys.http.html2text\n\nRead.", allowed_hosts=[listed.address])
    fetches = [calls("sys_http_html2text", url=f"{server.url}/menu?day=1") for server in (listed, other)]

    _, fetched, refused = run(entry, *fetches)["calls"]

    assert (fetched["result"], listed.last.target) == ("Fish & chips", "/menu?day=1")
    assert (refused["status"], other.received) == ("failed", [])


def test_an_openapi_document_gives_a_script_its_operations(run, customer_api, model_server):
    operations = {f"/{name}": {"get": {"operationId": name, "responses": {}}} for name in ("hours", "stock")}
    document = {
        "openapi": "3.0.0",
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": "/v1"}],
        "paths": operations,
    }
    customer_api.answer("GET", "/openapi.json", document)
    run(script_entry(f"Tools: hours from {customer_api.url}/openapi.json\n\nAsk."), calls("hours"))
    assert [tool["function"]["name"] for tool in model_server.requests[1]["tools"]] == ["hours"]
    assert customer_api.last.path == "/v1/hours"


@pytest.mark.parametrize(
    ("script", "line", "cause"),
    [
        ("Name: a\n\n#!/bin/bash\nrm -rf /", 3, "would run a program"),
        ("Name: a\n\n#!/usr/bin/env python3\nprint(1)", 3, "would run a program"),
        ("Name: a\nTools: sys.exec\n\nGo.", 2, "sys.exec would run a program"),
        ("Tools: sys.read, sys.write\n\nGo.", 1, "files"),
        ("Tools: ./other.gpt\n\nGo.", 1, "not a tool in this file"),
        ("Tools: github.com/someone/tool\n\nGo.", 1, "not a tool in this file"),
        ("Name: a\nCredentials: vault\n\nGo.", 2, "credentials"),
        ("Name: a\nChat: true\n\nGo.", 2, "talks to the visitor"),
        ("Tools: sys.http.get\n\nGo.", 1, "allowed_hosts"),
        ("Param: host: h\n\n#!https://${host}/x", 3, "cannot hold a variable"),
        ("Name: a\n\n#!https://api.example/${API_KEY}", 3, "environment is not read"),
        ("Go.\n---\nDescription: No name.\n\nGo.", 3, "needs a `Name`"),
    ],
)
def test_what_is_unsafe_on_a_shared_server_is_refused_naming_its_line(script, line, cause):
    with pytest.raises(Refused, match=f"line {line}: .*{cause}"):
        compile_entry(script_entry(script), None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_compiles_the_same_and_exports_whole(encoding):
    text = SCRIPT.replace("URL", "https://api.example")
    entry = {"name": "poet", "type": "gptscript", "gptscript": {"file": "poet.gpt"}}
    tool = compile_entry(entry, lambda name: text.replace("\n", "\r\n").encode(encoding)).tool
    assert tool == compile_entry(script_entry(text), None).tool == compile_entry(write_entry(tool), None).tool
