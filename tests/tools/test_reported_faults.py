"""Requests that other products got wrong, each sent to a real server."""

import json
import re
from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest

from apps.tools.calling.commands import call_command, with_base_url
from apps.tools.calling.context import CallContext
from apps.tools.kinds.openapi import compile_document
from tests.support.shared_data import DATA, needs_shared_data

CASES = json.loads((DATA / "requests" / "cases.json").read_text()) if DATA.is_dir() else []


def name_arguments(command, values):
    names = {(placement.location, placement.name): name for name, placement in command.placements.items()}
    arguments = {}
    for value in values:
        if name := names.get((value["in"], value["name"])):
            arguments[name] = value["value"]
        else:
            arguments.setdefault(names["body", ""], {})[value["name"]] = value["value"]
    return arguments


def read_form(sent):
    if sent.headers.get_content_maintype() != "multipart":
        return [list(pair) for pair in parse_qsl(sent.body.decode())]
    message = message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\r\n\r\n".encode() + sent.body)
    return [
        [part.get_param("name", header="content-disposition"), part.get_payload()] for part in message.get_payload()
    ]


@needs_shared_data
@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_the_request_arrives_right(customer_api, case):
    expect, also, operation = case["expect"], case.get("also", {}), case["operation"]
    original = compile_document(case["spec"].encode(), name="shop", document_url=also.get("document_url", "")).tool
    tool = with_base_url(original, customer_api.url)
    [command] = [c for c in tool.commands if (c.method.lower(), c.path) == (operation["method"], operation["path"])]
    if reply := also.get("mock_response"):
        customer_api.answer(expect["method"], expect["path"], status=reply["status"], headers=reply["headers"])

    result = call_command(tool, command, name_arguments(command, case["values"]), CallContext())

    assert result.ok, result.error
    sent = customer_api.last
    assert (sent.method, sent.path, list(map(list, sent.query))) == (expect["method"], expect["path"], expect["query"])
    assert {name: sent.headers[name] for name in expect["headers"]} == expect["headers"]
    if "json" in expect:
        assert json.dumps(sent.json, sort_keys=True) == json.dumps(expect["json"], sort_keys=True)
    elif "form" in expect:
        assert read_form(sent) == expect["form"]
        assert (sent.headers.get_content_maintype() == "multipart") == expect.get("multipart", False)
    else:
        assert sent.body.decode() == expect.get("text", "")
    assert len(tool.commands) == also.get("tool_count", len(tool.commands))
    assert re.match(also.get("tool_name_pattern", ""), command.name)
    assert set(also.get("required_arguments", [])) <= set(command.parameters.get("required", []))
    assert command.parameters["properties"].keys().isdisjoint(also.get("absent_arguments", []))
    if url := also.get("url_without_override"):
        assert original.base_url.rstrip("/") + command.path == url
