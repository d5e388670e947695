"""A paged list in a conversation, and in what is made of that conversation."""

import json

import pytest

from tests.dashboard.tools.pages import FormReader
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.tools.paging.lists import LINKED, ROWS

SCRIPT = [calls("list_rows"), calls("list_rows", whole_list=True), says("There are 23.")]


@pytest.fixture
def agent(workspace, customer_api, model_server):
    LINKED.serve(customer_api)
    url = f"{customer_api.url}/rows"
    entries = [
        function_entry("list_rows", url, required=[], page="integer", since="string"),
        function_entry("list_linked", url, required=[], whole_list="string"),
        function_entry("export_rows", url, method="POST", required=[], page="integer") | {"approval": "pre_approved"},
    ]
    agent = make_agent(workspace, *(make_tool(workspace, entry) for entry in entries))
    deploy(agent)
    return agent


def list_results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_the_model_is_told_of_a_part_and_gets_the_whole_by_asking(chat, api, model_server, customer_api):
    model_server.script(*SCRIPT)
    turn = chat.send("How many rows are there?")
    part, whole = list_results(model_server.requests[-1])
    assert part.startswith("Only a part of the list: 10 rows of 23.") and "whole_list=true" in part
    assert whole == "The whole list: 23 rows.\n" + json.dumps(ROWS, separators=(",", ":"))
    assert [request.target for request in customer_api.received] == ["/rows", "/rows", "/rows?page=2", "/rows?page=3"]
    first, second = turn["calls"]
    assert (first["is_whole"], first["page"]["has_more"], first["headers"]["x-total-count"]) == (False, True, "23")
    assert (second["is_whole"], second["arguments"], second["page"]["has_more"]) == (True, {}, False)
    assert [each["rows"] for each in second["page_requests"]] == [10, 10, 3]
    assert api("GET", f"{chat.turns}{turn['id']}/") == turn


@pytest.mark.parametrize("again", [{}, {"whole_list": True}])
def test_a_whole_list_is_not_read_twice_in_a_turn(chat, model_server, again):
    model_server.script(SCRIPT[1], calls("list_rows", **again), says("23."))
    assert len(chat.send("How many?")["calls"]) == 1


def test_the_next_turn_is_told_the_same(chat, model_server):
    model_server.script(*SCRIPT, says("Row 23."))
    chat.send("How many rows are there?")
    chat.send("And the last one?")
    before, after = (request["messages"] for request in model_server.requests[-2:])
    assert after[: len(before)] == before


def test_a_list_with_no_paging_parameter_can_be_read_whole_once_it_shows_itself(chat, model_server):
    model_server.script(calls("list_linked"), calls("list_linked", whole_list_2=True), says("23."))
    turn = chat.send("How many?")
    offered = [
        {tool["function"]["name"]: list(tool["function"]["parameters"]["properties"]) for tool in request["tools"]}
        for request in model_server.requests
    ]
    assert offered[0] == {
        "export_rows": ["page"],
        "list_linked": ["whole_list"],
        "list_rows": ["page", "since", "whole_list"],
    }
    assert offered[1]["list_linked"] == ["whole_list", "whole_list_2"]
    assert turn["calls"][1]["result"] == ROWS


def test_a_write_is_said_to_be_a_part_and_is_never_followed(chat, model_server, customer_api):
    model_server.script(calls("export_rows", whole_list=True), says("Some."))
    chat.send("Export them all.")
    assert len(customer_api.received) == 1
    assert "Only a part" in model_server.last_tool_result and "whole_list" not in model_server.last_tool_result


def test_a_fixed_argument_goes_with_every_page_and_never_to_the_model(api, agent, model_server, customer_api):
    def respond(request, handler):
        links = (
            {}
            if "page" in request.target
            else {"Link": "</rows?since=c_0&page=2>; rel=next, </rows?since=c_77&page=2>; rel=last"}
        )
        handler.reply(ROWS[3:4] if "page" in request.target else ROWS[:3], headers=links)

    customer_api.fallback = respond
    model_server.script(*SCRIPT)
    api.start(metadata={"x-tool-parameters": {"api_call:list_rows": {"since": "c_77"}}}).send("How many?")
    assert [dict(request.query)["since"] for request in customer_api.received] == ["c_77"] * 3
    assert "c_77" not in json.dumps(model_server.requests)


def test_the_trace_shows_each_page_and_a_replay_sends_none(chat, dashboard, model_server, customer_api):
    model_server.script(*SCRIPT, *SCRIPT[1:])
    chat.send("How many?")
    url = f"/w/acme/sessions/{chat.session['id']}/"
    html = dashboard.get(url).text
    assert all(text in html for text in ("10 rows of 23", "x-total-count: 23", "/rows?page=3", "The whole list"))
    dashboard.post(dashboard.post(f"{url}replay/").url, {"number": 1})
    assert (model_server.last_tool_result[:24], len(customer_api.received)) == ("The whole list: 23 rows.", 4)


def test_a_check_keeps_its_pages_through_the_editor_and_minds_what_is_asked_for(
    chat, api, dashboard, run_jobs, model_server, customer_api
):
    def run(*script):
        model_server.script(*script)
        queued = api("POST", "agents/support/check-runs/", {})
        run_jobs()
        return api("GET", f"agents/support/check-runs/{queued['id']}/")["results"][0]["problems"]

    model_server.script(*SCRIPT)
    chat.send("How many?")
    told = list_results(model_server.requests[-1])
    check = api("POST", "agents/support/checks/from-session/", {"session": chat.session["id"]})
    url = f"/w/acme/agents/support/checks/{check['id']}/"
    shown = FormReader(dashboard.get(url).text.replace(f'action="{url}"', 'id="editor"'))
    assert dashboard.post(url, dict(shown.values.lists())).status_code == 302
    assert api("GET", f"agents/support/checks/{check['id']}/")["turns"] == check["turns"]
    assert (run(*SCRIPT), list_results(model_server.requests[-1]), len(customer_api.received)) == ([], told, 4)
    assert run(SCRIPT[0], calls("list_rows", page=2), SCRIPT[2]) == ["Expected list_rows to read the whole list."]
