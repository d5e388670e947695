import json
import os
import subprocess
import sys

import pytest
from django.conf import settings
from django.core.management import call_command

from apps.core.errors import Refused
from tests.inference.conftest import ORDER, WEATHER
from tests.support.manual import read_examples
from tests.support.model_server import calls, fails, says

TOOLS = [
    {
        "type": "function",
        "function": {"name": each.name, "description": each.description, "parameters": each.parameters},
    }
    for each in (ORDER, WEATHER)
]
ASKS = {"id": "a", "messages": [{"role": "user", "content": "Weather in Oslo?"}], "tools": TOOLS}


@pytest.fixture
def route(tmp_path, capsys):
    def run(*lines, options=()):
        path = tmp_path / "messages.jsonl"
        path.write_text("\r\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines), "utf-8-sig")
        call_command("route", str(path), *options)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_it_needs_no_database_and_leaves_no_data_folder(model_server, tmp_path):
    model_server.script(calls("get_weather", city="Oslo"))
    given = {"CALLBOARD_HOME": str(tmp_path / "home"), "CALLBOARD_MODEL_URL": model_server.url}
    command = [sys.executable, settings.BASE_DIR / "manage.py", "route", "-"]
    environment = os.environ | given | {"CALLBOARD_USE_EMBEDDINGS": "false"}
    printed = subprocess.run(
        command, input=json.dumps(ASKS), env=environment, text=True, capture_output=True, check=True
    )
    assert json.loads(printed.stdout) == {
        "id": "a",
        "shortlist": ["get_weather", "get_order"],
        "calls": [{"name": "get_weather", "arguments": {"city": "Oslo"}}],
    }
    assert not (tmp_path / "home").exists()


def test_one_list_of_tools_serves_every_line_with_no_model(route, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    orders = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Where is my order?"}]}]}
    lines = route(ASKS | {"tools": None}, "", orders, options=["--tools", tmp_path / "tools.json", "--shortlist-only"])
    assert [(line["id"], line["shortlist"][0]) for line in lines] == [("a", "get_weather"), (3, "get_order")]


def test_earlier_calls_and_instructions_reach_the_model_and_the_trace(route, model_server):
    model_server.script(says("Cold."))
    call = {"id": "1", "function": {"name": "get_weather", "arguments": '{"city": "Oslo"}'}}
    messages = [
        {"role": "system", "content": "Use Celsius."},
        *ASKS["messages"],
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"celsius": -4}'},
    ]
    [line] = route(ASKS | {"messages": messages}, options=["--trace"])
    assert (line["calls"], model_server.last_tool_result) == ([], '{"celsius":-4}')
    assert "Use Celsius." in line["stages"][-1]["details"]["prompt"][0]["content"]


def test_a_line_that_fails_does_not_stop_the_rest(route, model_server, capsys):
    model_server.script(fails(), calls("get_weather", city="Oslo"))
    with pytest.raises(Refused, match="1 of 2"):
        route(ASKS, ASKS)
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert "error" in first
    assert second["calls"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "not an object"),
        (ASKS | {"messages": []}, "none from the user"),
        (ASKS | {"tools": [{"function": {}}]}, "name"),
        (ASKS | {"tools": [{"name": "f", "parameters": {"properties": 3}}]}, "f: The schema is not valid"),
        ({"messages": ASKS["messages"]}, "--tools"),
    ],
)
def test_a_bad_line_is_named_before_the_model_is_asked(route, model_server, line, cause):
    with pytest.raises(Refused, match=f"Line 2 .*{cause}"):
        route(ASKS, line)
    assert model_server.received == []


def test_pythons_names_for_types_are_understood(route, model_server):
    model_server.script(calls("f", type=["1.5"]))
    parameters = {
        "type": "dict",
        "properties": {"type": {"type": "tuple", "items": {"type": "float"}}, "x": {"type": "any"}},
    }
    [line] = route(ASKS | {"tools": [{"name": "f", "parameters": parameters}]})
    assert line["calls"] == [{"name": "f", "arguments": {"type": [1.5]}}]


def test_the_manuals_example(route, model_server):
    model_server.script(calls("get_weather", city="Oslo"))
    assert route(*read_examples("routing.md", "jsonl")) == list(map(json.loads, read_examples("routing.md", "json")))
