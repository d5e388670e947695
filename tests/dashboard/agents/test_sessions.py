import csv
import io
import json
import re
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from apps.sessions.models import Call, Session
from apps.sessions.reports import exports, searching
from apps.sessions.reports.transcripts import write_curl
from tests.dashboard.agents.steps import AGENT, converse, text_of
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, fails, says
from tests.support.use_cases import save_agent

SESSIONS = "/w/acme/sessions/"


def openings(client, url=SESSIONS, **filters):
    return [session.opening for session in client.get(url, filters).context["page"].rows]


def download(client, extension, **filters):
    return b"".join(client.get(f"{SESSIONS}export.{extension}", filters).streaming_content).decode("utf-8-sig")


@pytest.fixture
def history(workspace, agent, model_server):
    deploy(agent)
    model_server.script(calls("get_weather", city="Oslo"), says("It is mild."), fails(), says("Salut."), says("Yes."))
    converse(agent, "Weather in Oslo?", environment="production", visitor_id="ada")
    converse(agent, "Broken")
    old = converse(make_agent(workspace, name="sales"), "Élodie here")
    Session.unscoped.filter(pk=old.pk).update(created_at=datetime(2020, 5, 1, 23, 59, tzinfo=UTC))
    converse(agent, "A check", channel="check")


def test_a_call_is_shown_under_its_message(dashboard, agent, model_server, customer_api):
    deploy(agent)
    model_server.script(calls("get_weather"), says("It is mild."))
    fixed = {"x-tool-parameters": {"api_call:get_weather": {"city": "Oslo"}}}
    session = converse(agent, "Weather?", environment="production", metadata=fixed)
    text = text_of(dashboard.get(f"{SESSIONS}{session.pk}/"))
    call = Call.unscoped.get()
    assert f'Weather? get_weather Done HTTP 200 · {call.ms} ms Arguments city "Oslo" Fixed by the session' in text
    assert f'GET {customer_api.url}/weather?city=Oslo Result {{ "temperature": 21 }}' in text
    assert "Ran on Release 1 in production" in text
    assert "workspace-token" not in text
    assert "Chose: get_weather" in text_of(dashboard.get(f"/w/acme/turns/{call.turn_id}/stages/"))


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({}, ["Broken", "Weather in Oslo?", "Élodie here"]),
        ({"text": "MILD"}, ["Weather in Oslo?"]),
        ({"text": "élodie"}, ["Élodie here"]),
        ({"text": "ada"}, ["Weather in Oslo?"]),
        ({"text": "%"}, []),
        ({"text": "é(.*"}, []),
        ({"agent": "sales"}, ["Élodie here"]),
        ({"release": "1"}, ["Weather in Oslo?"]),
        ({"release": " Draft", "agent": "support"}, ["Broken"]),
        ({"command": "get_weather"}, ["Weather in Oslo?"]),
        ({"outcome": "turn_failed"}, ["Broken"]),
        ({"outcome": "no_failure"}, ["Weather in Oslo?", "Élodie here"]),
        ({"outcome": "no_call"}, ["Broken", "Élodie here"]),
        ({"channel": "check"}, ["A check"]),
        ({"since": "2020-05-01", "until": "2020-05-01"}, ["Élodie here"]),
    ],
)
def test_filters(dashboard, history, filters, found):
    assert openings(dashboard, **filters) == found


def test_an_agents_tab_holds_only_its_own_conversations(dashboard, history):
    assert openings(dashboard, f"{AGENT}sessions/", agent="sales") == ["Broken", "Weather in Oslo?"]


def test_a_bad_filter_is_explained(dashboard):
    assert "Give a release&#x27;s number" in dashboard.get(SESSIONS, {"release": "x"}).text
    assert dashboard.get(f"{SESSIONS}export.csv", {"since": "x"}).status_code == 400


def test_a_search_of_many_conversations_offers_to_go_on(dashboard, history, monkeypatch):
    monkeypatch.setattr(searching, "SEARCHED_AT_ONCE", 3)
    page = dashboard.get(SESSIONS, {"text": "here"})
    assert "Search older conversations" in page.text
    assert openings(dashboard, text="here", before=page.context["searched_to"].isoformat()) == ["Élodie here"]


def test_a_long_result_is_cut_on_the_page_and_whole_in_the_download(dashboard, agent, model_server, customer_api):
    customer_api.answer("GET", "/weather", result := {"days": ["mild"] * 100_000})
    model_server.script(calls("get_weather", city="Oslo"), says("Mild."))
    page = dashboard.get(f"{SESSIONS}{converse(agent, 'Weather in Oslo?').pk}/")
    url = f"/w/acme/calls/{Call.unscoped.get().pk}/result/"
    assert url in page.text
    assert len(page.content) < 100_000
    assert dashboard.get(url).json() == result


@pytest.mark.skipif(not shutil.which("curl"), reason="There is no curl on PATH.")
def test_the_curl_command_sends_the_same_request(workspace, model_server, customer_api):
    entry = function_entry("search", f"{customer_api.url}/s?x=1", method="POST", auth={"bearer": "key"}, text="string")
    agent = make_agent(workspace, make_tool(workspace, entry, secrets={"key": "secret-value"}))
    agent.skills.get().tool.commands.update(approval="read_only")
    text = 'it\'s $(echo a) `echo b` "é" \\ @file'
    model_server.script(calls("search", text=text), says("Done."))
    converse(agent, text)
    subprocess.run(["sh", "-c", write_curl(Call.unscoped.get())], check=True, capture_output=True, env={})
    original, copied = customer_api.received
    assert (copied.method, copied.target, copied.json) == (original.method, original.target, {"text": text})
    assert "secret-value" not in str(copied.headers)


@pytest.mark.parametrize("message", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1"])
def test_csv_defuses_formulas(dashboard, agent, model_server, message):
    model_server.script(says('Some,\n"lines" é'))
    converse(agent, message)
    [row] = csv.DictReader(io.StringIO(download(dashboard, "csv")))
    assert (row["message"], row["answer"], row["release"]) == (f"'{message}", 'Some,\n"lines" é', "draft")


def test_json_lines_follow_the_filters_and_hold_whole_calls(dashboard, history):
    [line] = map(json.loads, download(dashboard, "jsonl", release="1").splitlines())
    assert (line["agent"], line["release"], line["visitor"], line["answer"]) == ("support", "1", "ada", "It is mild.")
    assert line["calls"][0]["result"] == {"temperature": 21}


def test_an_export_misses_nothing_between_batches(dashboard, history, monkeypatch):
    monkeypatch.setattr(exports, "SESSIONS_AT_ONCE", 1)
    Session.unscoped.update(created_at=datetime(2021, 1, 1, tzinfo=UTC))
    messages = [json.loads(line)["message"] for line in download(dashboard, "jsonl").splitlines()]
    assert sorted(messages) == ["Broken", "Weather in Oslo?", "Élodie here"]


def test_a_replay_runs_the_draft_and_sends_nothing(dashboard, agent, refund, model_server, customer_api):
    refund.commands.update(approval="pre_approved")
    deploy(agent)
    model_server.script(calls("get_weather", city="Oslo"), says("Mild."), calls("refund", order=1), says("Refunded."))
    session = converse(agent, "Weather in Oslo?", "Refund order 1 or 2", environment="production")
    save_agent(agent=agent, actor=None, instructions="The new draft.")
    url = dashboard.post(f"{SESSIONS}{session.pk}/replay/").url
    model_server.script(calls("get_weather", city="Oslo"), says("It is 21."), calls("refund", order=2), says("Sorry."))
    assert "Same calls" in dashboard.post(url, {"number": 1}).text
    assert "21" in model_server.last_tool_result
    assert "The new draft." in model_server.requests[-1]["messages"][0]["content"]
    assert "Different calls" in dashboard.post(url, {"number": 2}).text
    assert len(customer_api.received) == 2
    assert openings(dashboard) == ["Weather in Oslo?"]


def test_deleting_a_conversation_deletes_its_replays(dashboard, agent):
    url = f"{SESSIONS}{converse(agent).pk}/"
    dashboard.post(f"{url}replay/")
    assert Session.unscoped.count() == 2
    dashboard.post(f"{url}delete/")
    assert not Session.unscoped.exists()


def test_the_timeline_has_stages_and_calls_in_the_order_they_happened(dashboard, agent, model_server):
    model_server.script(calls("get_weather", city="Oslo"), calls("get_weather", city="Rome"), says("Both are mild."))
    turn = converse(agent, "Weather in Oslo, then Rome?").turns.get()
    timeline = text_of(dashboard.get(f"/w/acme/turns/{turn.pk}/stages/"))
    assert re.findall("Chose|Call to|The model wrote", timeline) == [*["Chose", "Call to"] * 2, "The model wrote"]
