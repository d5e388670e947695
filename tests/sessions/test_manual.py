import json
import os
import subprocess
import sys

import pytest

from apps.core.formats.documents import load_document
from apps.sessions.models import Visitor
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.manual import read_examples
from tests.support.model_server import calls, says


@pytest.fixture
def run_example(live_server, api):
    def run(page, language):
        command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        environment = os.environ | {"CALLBOARD": live_server.url, "KEY": api.key}
        return subprocess.check_output([*command, read_examples(page, language)[0]], env=environment, text=True)

    return run


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_api_examples_get_an_answer(run_example, agent, model_server, language):
    model_server.script(calls("get_weather", city="Oslo"), says("Cold in Oslo."))
    assert "Cold in Oslo." in run_example("api.md", language)


def test_the_error_example_is_what_the_api_says(api):
    assert api("POST", "sessions/", {"agent": "suport"}, expect=404) == json.loads(read_examples("api.md", "json")[0])


def test_the_erasure_example_exports_and_erases(run_example, api, agent):
    api.start(visitor={"id": "ann"})
    assert json.loads(run_example("limits-and-privacy.md", "sh"))["id"] == "ann"
    assert not Visitor.unscoped.exists()


def test_the_fixed_argument_example(api, agent, model_server, customer_api):
    model_server.script(calls("lookup_order", order_id=1), says("Found."))
    api.start(**json.loads(read_examples("fixed-arguments.md", "json")[0])).send("Order 1?")
    assert customer_api.last.query == [("region", "eu")]


def test_the_system_tool_and_task_examples(api, workspace, customer_api, model_server, run_jobs):
    search, tasks = map(load_document, read_examples("system-tools.md", "yaml"))
    lookup = function_entry("lookup_order", customer_api.url, order_id="integer", region="string")
    notify = function_entry("notify", customer_api.url, method="POST", text="string", depot="string")
    entries = search, lookup, notify | {"approval": "pre_approved"}
    deploy(make_agent(workspace, *(make_tool(workspace, entry) for entry in entries), tasks=tasks))
    api("POST", "agents/support/documents/", {"title": "Returns", "content": "Return goods within 30 days."})
    customer_api.answer("GET", "/", {"depot": "north"})
    model_server.script(calls("search_help", text="returns"), says("30 days."), says("Where is order 7?"))

    chat = api.start()
    assert "30 days" in chat.send("What about returns?")["calls"][0]["result"][0]["text"]
    api("POST", f"sessions/{chat.session['id']}/executions/", {"task": "chase_order", "input": {"order": 7}})
    run_jobs()
    assert customer_api.last.json == {"text": "Where is order 7?", "depot": "north"}


def test_the_gptscript_example(api, workspace, model_server):
    deploy(make_agent(workspace, make_tool(workspace, load_document(read_examples("gptscript.md", "yaml")[0]))))
    model_server.script(calls("write_slogan", product="tea"), says("Tea for you."), says("How about: Tea for you."))
    assert api.start().send("A slogan for tea?")["calls"][0]["result"] == "Tea for you."
    assert "at most eight words" in model_server.requests[1]["messages"][0]["content"]


def test_the_client_function_example(api, workspace, model_server):
    [entry] = [load_document(text) for text in read_examples("tool-files.md", "yaml") if "open_cart" in text]
    deploy(make_agent(workspace, make_tool(workspace, entry)))
    model_server.script(calls("open_cart"))
    assert api.start().send("Show my cart")["status"] == "needs_client_result"
