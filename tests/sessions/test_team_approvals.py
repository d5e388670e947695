from datetime import timedelta

import pytest
from django.utils import timezone

from apps.sessions.jobs import sweep_turns
from apps.sessions.models import Call
from apps.tenants.models import AuditEvent
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says


@pytest.fixture
def chat(api, workspace, customer_api, model_server):
    entry = function_entry("refund", f"{customer_api.url}/refunds", method="POST", cents="integer")
    deploy(make_agent(workspace, make_tool(workspace, entry | {"approval": "teammate"})))
    model_server.script(calls("refund", cents=450))
    model_server.otherwise = lambda body: says("All right.")
    return api.start()


@pytest.fixture
def queued(chat):
    return chat.confirm(chat.send("Refund 450 cents"))


def decide(dashboard, choice):
    return dashboard.post(f"/w/acme/approvals/{Call.unscoped.get().pk}/", {choice: ""})


def test_the_team_is_not_asked_before_the_visitor_has_approved(chat, dashboard, customer_api):
    chat.send("Refund 450 cents")
    assert "450" not in dashboard.get("/w/acme/approvals/").text
    assert (decide(dashboard, "approve").status_code, customer_api.received) == (409, [])


def test_the_visitors_approval_alone_sends_nothing(queued, dashboard, customer_api, model_server):
    assert (queued["status"], queued["calls"][0]["status"], customer_api.received) == (
        "completed",
        "needs_teammate",
        [],
    )
    assert "NOT been made" in model_server.last_tool_result
    assert "450" in dashboard.get("/w/acme/approvals/").text


def test_a_teammate_approves_it_once_and_the_conversation_learns_of_it(
    chat, queued, dashboard, customer_api, model_server
):
    chat.send("Still there?")
    customer_api.answer("POST", "/refunds", {"receipt": "R-77"})
    pages = [dashboard.get(decide(dashboard, "approve").url).text for _ in range(2)]
    assert ["has already approved" in page for page in pages] == [False, True]

    assert [request.json for request in customer_api.received] == [{"cents": 450}]
    assert chat.api("GET", f"{chat.turns}{queued['id']}/")["calls"][0]["status"] == "done"
    assert AuditEvent.unscoped.get(action="call.approved").actor == "owner@acme.example"
    chat.send("And now?")
    assert "R-77" in model_server.last_tool_result


def test_a_teammate_declines_it(queued, dashboard, customer_api):
    decide(dashboard, "decline")
    assert (Call.unscoped.get().status, customer_api.received) == ("declined", [])


@pytest.mark.parametrize(("left_as", "ends_as"), [("needs_teammate", "declined"), ("sending", "unknown")])
def test_one_that_is_overdue_ends(queued, dashboard, customer_api, left_as, ends_as):
    Call.unscoped.update(status=left_as, expires_at=timezone.now() - timedelta(seconds=1))
    assert decide(dashboard, "approve").status_code == 409
    sweep_turns()
    assert (Call.unscoped.get().status, customer_api.received) == (ends_as, [])
