from datetime import timedelta

import pytest
from django.utils import timezone

from apps.sessions.models import Call, Turn
from apps.sessions.reports import statistics
from tests.dashboard.agents.steps import converse
from tests.support.building import deploy
from tests.support.model_server import calls, fails, says

INSIGHT = "/w/acme/insight/"


def rows(client, **filters):
    found = client.get(INSIGHT, filters).context["rows"]
    return {name: (totals.count, totals.failures, totals.tokens) for name, totals in found}


@pytest.fixture(autouse=True)
def history(agent, model_server):
    deploy(agent)
    model_server.script(calls("get_weather", city="Oslo"), says("Mild."), fails())
    model_server.otherwise = lambda body: says("I cannot help.")
    converse(agent, "Weather in Oslo?", "Broken", "Do you ship to Peru?", environment="production")
    converse(agent, "do you ship to  peru", "Hello")
    converse(agent, "A check", channel="check")


def test_totals_per_agent_release_and_command(dashboard):
    assert rows(dashboard) == {"support": (5, 1, 550)}
    assert rows(dashboard, by="release") == {"support · release 1": (3, 1, 330), "support · draft": (2, 0, 220)}
    assert rows(dashboard, by="command") == {"support · get_weather": (1, 0, 220)}
    assert rows(dashboard, environment="draft", agent="support") == {"support": (2, 0, 220)}


def test_the_chart_puts_turns_on_their_day(dashboard):
    Turn.unscoped.filter(messages__text="Hello").update(created_at=timezone.now() - timedelta(days=2))
    [series] = dashboard.get(INSIGHT).context["chart"]["series"]
    assert series["count"] == [None, None, None, None, 1, None, 4]


def test_old_turns_are_counted_in_rounds_and_only_once(dashboard, agent, monkeypatch):
    monkeypatch.setattr(statistics, "COUNTED_AT_ONCE", 2)
    for age, turn in enumerate(Turn.unscoped.all(), 1):
        Turn.unscoped.filter(pk=turn.pk).update(created_at=timezone.now() - timedelta(hours=age))
    assert "Counting turns" in dashboard.get(INSIGHT).text
    assert rows(dashboard) == {"support": (5, 1, 550)}
    converse(agent, "One more")
    assert rows(dashboard) == rows(dashboard) == {"support": (6, 1, 660)}


def test_stop_is_no_failure_and_an_unanswered_approval_is_no_call(dashboard):
    Turn.unscoped.filter(status="failed").update(error_code="stopped")
    for status in ("needs_confirmation", "needs_teammate", "declined"):
        Call.unscoped.update(status=status)
        assert (rows(dashboard), rows(dashboard, by="command")) == ({"support": (5, 0, 550)}, {})


def test_a_deleted_conversation_is_no_longer_counted(dashboard):
    Turn.unscoped.update(created_at=timezone.now() - timedelta(days=2))
    assert rows(dashboard) == {"support": (5, 1, 550)}
    dashboard.post(f"/w/acme/sessions/{Call.unscoped.get().turn.session_id}/delete/")
    assert (rows(dashboard), rows(dashboard, by="command")) == ({"support": (2, 0, 220)}, {})


def test_a_write_that_the_team_approves_days_later_is_counted(dashboard):
    Turn.unscoped.update(created_at=timezone.now() - timedelta(days=2))
    Call.unscoped.update(status="needs_teammate", expires_at=timezone.now() + timedelta(days=1))
    assert rows(dashboard, by="command") == {}
    dashboard.post(f"/w/acme/approvals/{Call.unscoped.get().pk}/", {"approve": ""})
    assert rows(dashboard, by="command") == {"support · get_weather": (1, 0, 220)}


def test_questions_that_led_to_no_call_are_grouped(dashboard):
    questions = dashboard.get(INSIGHT).context["questions"]
    assert [(question.text, question.times) for question in questions] == [("do you ship to  peru", 2), ("Hello", 1)]
