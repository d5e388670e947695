"""SQLite has one write lock, which every workspace and every process shares."""

import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection

from apps.core.database import sqlite_waits
from apps.sessions.models import Turn
from apps.tenants.models import AuditEvent
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import says

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL locks rows."),
]


@pytest.fixture
def rival():
    """Another process's connection."""
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as other:
        yield other


def test_a_writer_waits_for_the_lock_where_other_requests_can_run(api, workspace, rival, monkeypatch):
    deploy(make_agent(workspace))
    rival.execute("BEGIN IMMEDIATE")
    # Under gevent, `sleep` is the call that lets others run.
    clock = SimpleNamespace(sleep=lambda seconds: rival.rollback(), monotonic=time.monotonic)
    monkeypatch.setattr(sqlite_waits, "time", clock)
    assert api.start().session["agent"] == "support"


def test_a_lock_that_is_never_given_up_is_an_outage(api, workspace, rival, monkeypatch):
    deploy(make_agent(workspace))
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.01)
    rival.execute("BEGIN IMMEDIATE")
    assert api("POST", "sessions/", {"agent": "support"}, expect=503)["error"]["code"] == "unavailable"


def test_a_dry_run_needs_no_lock_and_reports_what_the_real_one_does(api, workspace, rival, model_server, monkeypatch):
    deploy(make_agent(workspace, make_tool(workspace, function_entry("old", "https://old.example/"))), "staging")
    model_server.script(says("Hello."))
    api.start(environment="staging", visitor={"id": "ann"}).send("Hi")
    file = {
        "workspace": "acme",
        "tools": [function_entry("weather", "https://weather.example/", city="string")],
        "agents": [{"name": "guide", "instructions": "Be kind.", "skills": ["weather"]}],
    }
    body, events = {"file": file, "prune": True, "deploy": "production"}, AuditEvent.unscoped.count()
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0)
    rival.execute("BEGIN IMMEDIATE")

    rehearsed = api("POST", "apply/", body | {"dry_run": True})

    rival.rollback()
    assert [agent["name"] for agent in api("GET", "agents/")["results"]] == ["support"]
    assert (Turn.unscoped.count(), AuditEvent.unscoped.count()) == (1, events)
    assert "- tool old" in rehearsed["changes"]
    assert api("POST", "apply/", body) == rehearsed
    assert Turn.unscoped.count() == 0
