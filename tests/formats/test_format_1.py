"""What the first release stored opens whole: its database, its backups and its exported workspace file."""

import re
from html import unescape
from io import StringIO

import pytest
from django.core.management import call_command

from apps.tenants.models import Workspace
from tests.dashboard.accounts.test_two_factor import make_code
from tests.formats.released import Released, connect
from tests.formats.upgraded import Browser
from tests.support.api_client import ApiClient
from tests.support.model_server import calls
from tests.support.processes import wait_for


def list_changes(old, new, place=""):
    """Where `new` differs from `old`, other than by having more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [change for key in old for change in list_changes(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [change for n, each in enumerate(old) for change in list_changes(each, new[n], f"{place}[{n}]")]
    return [] if (type(old), old) == (type(new), new) else [f"{place} was {old!r}, and is {new!r}"]


def test_only_an_added_field_is_no_change():
    old = {"calls": [{"ok": True, "error": None}]}
    assert list_changes(old, {"calls": [{"ok": True, "error": None, "more": 1}]}) == []
    for calls_now in ([], [{"ok": 1, "error": None}], [{"ok": True}], old["calls"] * 2, None):
        assert list_changes(old, {"calls": calls_now})


def test_no_table_has_fewer_rows(upgraded):
    assert {table: count for table, count in upgraded.rows.items() if count < upgraded.recorded["rows"][table]} == {}


def test_the_api_answers_as_it_did_with_the_same_release_hashes(upgraded):
    changes = [
        change
        for workspace, answers in upgraded.recorded["answers"].items()
        for old, new in zip(answers, upgraded.answers[workspace], strict=True)
        for change in list_changes(old["answer"], new, old["path"])
    ]
    assert changes == []


def test_each_turn_is_exported_as_it_was(upgraded):
    old, new = ({t["id"]: t for t in turns} for turns in (upgraded.recorded["exported_turns"], upgraded.exported_turns))
    assert list_changes(old, new) == []


@pytest.mark.parametrize("name", ["native", "staged", "gone wrong"])
def test_the_dashboard_shows_a_conversation_and_what_the_model_was_asked(upgraded, name):
    page = unescape(upgraded.dashboard.get(f"/w/acme/sessions/{upgraded.sessions[name]}/").text)
    turns = [turn for turn in upgraded.recorded["exported_turns"] if turn["session"] == upgraded.sessions[name]]
    assert len(turns) >= 3
    for turn in turns:
        assert turn["message"] in page
        assert all(line.strip() in page for line in turn["answer"].splitlines())
        stages = upgraded.dashboard.get(f"/w/acme/turns/{turn['id']}/stages/")
        assert stages.ok
        assert turn["status"] == "failed" or turn["message"] in unescape(stages.text)


@pytest.mark.parametrize("name", ["native", "staged", "gone wrong"])
def test_what_was_said_has_become_messages_and_has_left_later_traces(upgraded, name):
    turns = [turn for turn in upgraded.recorded["exported_turns"] if turn["session"] == upgraded.sessions[name]]
    said = [
        (who, turn[field])
        for turn in turns
        for who, field in (("visitor", "message"), ("bot", "answer"))
        if turn[field]
    ]
    assert [(each["author"], each["text"]) for each in upgraded.list_in(name, "messages")][: len(said)] == said
    traces = [unescape(upgraded.dashboard.get(f"/w/acme/turns/{turn['id']}/stages/").text) for turn in turns]
    assert [turns[0]["message"] in trace for trace in traces[1:]] == [False] * len(traces[1:])
    assert "[Earlier turns]" in traces[-1]


def test_a_teammates_decisions_are_on_record(upgraded):
    decisions = {
        (each["verdict"], each["by"])
        for session in upgraded.api("GET", "sessions/?limit=200")["results"]
        for turn in upgraded.api("GET", f"sessions/{session['id']}/turns/")["results"]
        for call in turn["calls"]
        for each in call["decisions"]
        if each["party"] == "teammate"
    }
    assert {verdict for verdict, by in decisions if by.endswith("@acme.example")} == {"approved", "declined"}


def test_keys_and_invitations_open_what_they_did(upgraded):
    proofs = upgraded.recorded["proofs"]
    assert upgraded.request("GET", "agents/", key=proofs["viewer_key"]).status_code == 200
    assert upgraded.request("POST", "sessions/", {"agent": "support"}, key=proofs["viewer_key"]).status_code == 403
    assert upgraded.request("GET", "agents/", key=proofs["revoked_key"]).status_code == 401
    assert "new@acme.example" in Browser(upgraded.url).get(f"/accounts/invitation/{proofs['invitation']}/").text


def test_workspaces_stay_trusted_keys_have_makers_and_only_the_operator_is_confirmed(upgraded):
    with connect(upgraded.callboard) as database:
        assert database.execute("SELECT name FROM tenants_workspace WHERE NOT is_trusted").fetchall() == []
        confirmed = database.execute("SELECT email FROM account_emailaddress WHERE verified").fetchall()
    assert confirmed == [("operator@callboard.example",)]
    assert "by owner@acme.example" in upgraded.dashboard.get("/w/acme/keys/").text


def test_a_password_and_a_second_factor_still_sign_in(upgraded):
    browser, proofs = Browser(upgraded.url), upgraded.recorded["proofs"]
    browser.post("/accounts/login/", login="editor@acme.example", password=proofs["password"])
    assert not browser.can_open("/w/acme/")
    browser.post("/accounts/2fa/authenticate/", code=make_code(proofs["totp_secret"]))
    assert browser.can_open("/w/acme/")


def test_each_secret_reaches_the_server_that_it_was_saved_for(upgraded, stand_in):
    def find_header(header, path, *replies, **session):
        stand_in.script(*replies)
        session = upgraded.api("POST", "sessions/", {"agent": "support"} | session)
        assert upgraded.api("POST", f"sessions/{session['id']}/turns/", {"message": "Los"})["status"] == "completed"
        return [request for request in stand_in.received if request.path == path][-1].headers[header]

    assert [
        find_header("Authorization", "/orders/1", calls("get_order", id=1)),
        find_header("X-Api-Key", "/catalogue/products", calls("listProducts")),
        find_header("X-Subscription-Token", "/brave/web/search", calls("web_search", query="Flut")),
        find_header("Authorization", "/mcp", calls("count_stock", sku="A-1")),
        find_header("Authorization", "/v1/chat/completions", agent="hosted"),
        find_header("Authorization", "/orders/2", calls("get_order", id=2), environment="staging"),
    ] == [
        "Bearer shop-secret-1",
        "catalogue-secret-2",
        "brave-secret-3",
        "Bearer warehouse-secret-4",
        "Bearer model-secret-5",
        "Bearer staging-secret-6",
    ]


def test_a_conversation_goes_on_with_its_history_and_fixed_arguments(upgraded, stand_in):
    turns, earlier = f"sessions/{upgraded.sessions['native']}/turns/", upgraded.list_in("native", "turns")
    assert upgraded.api("POST", turns, {"message": earlier[0]["message"]}, **{"Idempotency-Key": "first"}) == earlier[0]
    stand_in.script(calls("get_order", id=3))
    turn = upgraded.api("POST", turns, {"message": "Und die 3?"})
    assert turn["calls"][0]["arguments"] == {"id": 3, "customer": "c-1", "language": "de"}

    prompt = "\n".join(message.get("content") or "" for message in stand_in.requests[0]["messages"])
    for text in [*(turn[field] for turn in earlier for field in ("message", "answer")), "Größe 38 👟"]:
        assert text in prompt


def test_a_write_that_waited_for_the_visitor_is_sent_once(upgraded, stand_in):
    path, turn = upgraded.find_last_turn("waits for the visitor")
    body = {"approve": True, "calls": [turn["calls"][-1]["id"]]}
    ended = upgraded.api("POST", f"{path}confirm/", body)
    assert (ended["status"], [call["status"] for call in ended["calls"]]) == ("completed", ["done", "done"])
    assert upgraded.request("POST", f"{path}confirm/", body).status_code == 409
    assert stand_in.writes == ["visitor has not decided"]


def approve_twice_as_teammate(upgraded, call):
    assert call["arguments"]["reason"] in upgraded.dashboard.get("/w/acme/approvals/").text
    statuses = [upgraded.dashboard.post(f"/w/acme/approvals/{call['id']}/", approve="").status_code for _ in range(2)]
    assert "was sent, and succeeded" in upgraded.dashboard.get("/w/acme/approvals/").text
    return statuses


def test_a_write_that_waited_for_a_teammate_is_sent_once(upgraded, stand_in):
    [call] = upgraded.list_in("waits for a teammate", "turns")[0]["calls"]
    assert approve_twice_as_teammate(upgraded, call) == [302, 302]
    assert upgraded.list_in("waits for a teammate", "turns")[0]["calls"][0]["status"] == "done"
    assert stand_in.writes == ["teammate has not decided"]


def test_a_write_that_needs_both_still_waits_for_the_teammate_after_the_visitor(upgraded, stand_in):
    path, _ = upgraded.find_last_turn("waits for both")
    [call] = upgraded.api("POST", f"{path}confirm/", {"approve": True})["calls"]
    assert (call["status"], stand_in.writes) == ("needs_teammate", [])
    assert approve_twice_as_teammate(upgraded, call) == [302, 302]
    assert stand_in.writes == ["nobody has decided"]


def test_a_call_that_waited_for_the_client_takes_its_result(upgraded, stand_in):
    path, turn = upgraded.find_last_turn("waits for a result")
    ended = upgraded.api("POST", f"{path}result/", {"call": turn["calls"][-1]["id"], "result": "drei Schalen"})
    assert (ended["status"], [call["status"] for call in ended["calls"]]) == ("completed", ["done", "done"])
    assert "drei Schalen" in stand_in.last_tool_result


def test_the_widget_shows_its_conversation_to_its_own_visitor(upgraded):
    assert list_changes(upgraded.recorded["widget"]["answers"], upgraded.widget_answers) == []
    assert upgraded.widget("history", signing_secret=0).json()["turns"]
    assert upgraded.widget("history", identity="").json()["turns"] is None
    assert upgraded.widget("history", token="closed_conversation", identity="").json()["turns"] is None


def test_a_write_that_waited_in_the_widget_is_sent_once_as_its_visitor(upgraded, stand_in):
    turn = upgraded.recorded["widget"]["answers"]["history"]["turns"][-1]
    decision = {"turn": turn["id"], "approve": True, "calls": [turn["calls"][0]["id"]]}
    assert [upgraded.widget("confirm", **decision).status_code for _ in range(2)] == [200, 409]
    [write] = [request for request in stand_in.received if request.path == "/cancellations"]
    assert (write.json["customer"], write.headers["Authorization"]) == ("c-2", "Bearer anns-own-token")


def test_the_queued_task_runs_once_and_no_other_runs_again(upgraded, stand_in):
    def list_statuses(session):
        return [execution["status"] for execution in upgraded.list_in(session, "executions")]

    finished = upgraded.list_in("has finished tasks", "executions")
    repeat = {"task": "chase", "input": {"order": 42, "reason": "finished"}}
    path = f"sessions/{upgraded.sessions['has finished tasks']}/executions/"
    assert upgraded.api("POST", path, repeat, **{"Idempotency-Key": "once"}) == finished[-1]

    worker = upgraded.callboard.start("worker", "--threads", "1")
    wait_for(lambda: list_statuses("has a queued task") == ["completed"], 60)
    # The one thread takes jobs in order, so whatever else the sweep queued has run once this has.
    path = f"sessions/{upgraded.api('POST', 'sessions/', {'agent': 'support'})['id']}/executions/"
    last = upgraded.api("POST", path, {"task": "greet"})
    wait_for(lambda: upgraded.api("GET", f"{path}{last['id']}/")["status"] == "completed", 60)
    worker.kill()

    assert stand_in.writes == ["queued"]
    assert upgraded.list_in("has finished tasks", "executions") == finished
    assert list_statuses("has a running task") == ["failed"]
    assert [call["status"] for call in upgraded.list_in("is a running task", "turns")[0]["calls"]] == ["unknown"]


@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
def test_the_exported_file_applies_to_the_same_hashes(vendor, db, monkeypatch):
    released = Released(vendor)
    for variable in re.findall(r"env: (\w+)", (file := released.folder / "acme.yaml").read_text()):
        monkeypatch.setenv(variable, "a new value")
    call_command("apply", file, "--deploy", "staging", stdout=StringIO())
    api = ApiClient(Workspace.objects.get(name="acme"))

    # An agent's hash covers those of its tools.
    hashes = {name: api("GET", f"agents/{name}/releases/1/")["sha256"] for name in ("support", "small", "hosted")}
    assert hashes == released.recorded["draft_hashes"]
