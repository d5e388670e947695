from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from apps.sessions.jobs import remove_expired
from apps.sessions.models import Call, Document, Message, Session, Turn, Visitor
from apps.sessions.starting import start_trial_session
from apps.sessions.visitors.documents import keep_for_visitor
from apps.tenants.models import AuditEvent, Workspace
from apps.tools.models import Tool
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.scoping import scoped
from tests.support.use_cases import read_draft

ANN = "ann@example.com"


@pytest.fixture
def visit(api, agent, model_server):
    def visit(visitor_id, city):
        chat = api.start(visitor={"id": visitor_id, "metadata": {"home": city}})
        model_server.script(calls("get_weather", city=city), says(f"Cold in {city}."))
        chat.send(f"Weather in {city}?")
        scoped(keep_for_visitor)(Session.unscoped.get(pk=chat.session["id"]), is_agents=False, title=city, content=city)
        return chat

    return visit


def dump_database():
    return str([list(model._base_manager.values()) for model in apps.get_models()])


def age(days, *models):
    for model in models:
        model.unscoped.update(created_at=timezone.now() - timedelta(days=days))


def test_an_export_has_one_visitors_data_alone(api, dashboard, visit):
    visit(ANN, "Oslo")
    visit("bob", "Lima")
    export = api("POST", "visitors/export/", {"id": ANN})
    assert (export["metadata"], export["documents"][0]["content"]) == ({"home": "Oslo"}, "Oslo")
    assert export["sessions"][0]["turns"][0]["calls"][0]["arguments"] == {"city": "Oslo"}
    assert "Lima" not in str(export)
    assert dashboard.post("/w/acme/limits/visitor/", {"id": ANN, "export": ""}).json() == export


@pytest.mark.parametrize("door", ["api", "dashboard"])
def test_erasure_leaves_nothing_of_them_anywhere_and_is_audited(api, dashboard, visit, door):
    visit(ANN, "Oslo")
    visit("bob", "Lima")
    if door == "api":
        api("POST", "visitors/erase/", {"id": ANN}, expect=204)
    else:
        dashboard.post("/w/acme/limits/visitor/", {"id": ANN, "erase": ""})
    assert [text in dump_database() for text in (ANN, "Oslo", "Lima")] == [False, False, True]
    assert AuditEvent.unscoped.filter(action="visitor.erased").exists()


def test_conversations_are_kept_until_a_period_is_set(api, dashboard, visit):
    visit(ANN, "Oslo")
    api("POST", "agents/support/documents/", {"title": "Policy", "content": "The team's own."})
    age(31, Session, Turn, Call, Document, Visitor)
    visit("bob", "Lima")
    remove_expired()
    assert "Oslo" in dump_database()

    dashboard.post("/w/acme/limits/", {"retention_days": 30})
    remove_expired()
    assert [text in dump_database() for text in (ANN, "Oslo", "Lima", "Policy")] == [False, False, True, True]


def test_a_conversation_that_goes_on_loses_only_its_old_turns(dashboard, visit, model_server):
    chat = visit(ANN, "Oslo")
    age(31, Session, Turn)
    model_server.script(says("Hi."), says("Bye."))
    chat.send("hello")
    dashboard.post("/w/acme/limits/", {"retention_days": 30})
    remove_expired()
    chat.send("goodbye")
    assert [(turn.number, turn.message) for turn in Turn.unscoped.all()] == [(2, "hello"), (3, "goodbye")]
    assert "Cold in Oslo" not in dump_database()
    assert "Weather in Oslo" not in dump_database()


def test_an_export_has_the_messages_and_the_traces(api, visit):
    visit(ANN, "Oslo")
    [session] = api("POST", "visitors/export/", {"id": ANN})["sessions"]
    assert [message["text"] for message in session["messages"]] == ["Weather in Oslo?", "Cold in Oslo."]
    assert session["turns"][0]["stages"] == Turn.unscoped.get().stages != []


def test_a_request_stays_while_it_waits_for_the_team_and_until_its_outcome_is_old(
    api, workspace, dashboard, customer_api, model_server
):
    entry = function_entry("refund", customer_api.url, method="POST") | {"approval": "teammate"}
    deploy(make_agent(workspace, make_tool(workspace, entry)))
    model_server.script(calls("refund"), says("Asked."))
    chat = api.start()
    chat.confirm(chat.send("Refund"))
    dashboard.post("/w/acme/limits/", {"retention_days": 1})
    age(2, Session, Turn, Message)
    remove_expired()
    dashboard.post(f"/w/acme/approvals/{Call.unscoped.get().pk}/", {"approve": ""})
    remove_expired()
    assert "it is done" in Message.unscoped.last().text
    age(2, Message)
    remove_expired()
    assert not Session.unscoped.exists()


def test_a_period_longer_than_the_calendar_is_refused_and_stops_no_other_workspace(dashboard, workspace, visit):
    assert "less than or equal to 32767" in dashboard.post("/w/acme/limits/", {"retention_days": 999_999}).text
    # As an earlier release let it be saved, in a workspace that comes first.
    Workspace.objects.create(name="aaa", retention_days=999_999 if connection.vendor == "sqlite" else 32_767)
    visit(ANN, "Oslo")
    age(31, Turn)
    dashboard.post("/w/acme/limits/", {"retention_days": 30})
    remove_expired()
    assert not Turn.unscoped.exists()


def test_a_preview_of_an_unsaved_tool_goes_after_a_day(workspace, chat):
    scoped(start_trial_session)(workspace=workspace, tool=read_draft(Tool.unscoped.first()), secret_values={})
    age(2, Session)
    remove_expired()
    assert [str(pk) for pk in Session.unscoped.values_list("pk", flat=True)] == [chat.session["id"]]
