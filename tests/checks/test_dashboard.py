import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from apps.checks.models import Check
from apps.tenants.models import User
from tests.checks.conftest import add_check, order_check
from tests.support.browser import PHONE, assert_accessible
from tests.support.building import deploy
from tests.support.model_server import calls, pause, says

CHECKS = "/w/acme/agents/support/checks/"
FORM = {"name": "order", "audience": "server", "time_zone": "UTC", "row": ["0", "0.0"], "0-message": "Order 42?"}


@pytest.mark.parametrize(
    ("typed", "reply"),
    [('{"a": [1]}', {"a": [1]}), ("Note: it shipped", "Note: it shipped"), ("42", 42), ('"42"', "42"), ("", None)],
)
def test_a_reply_is_typed_as_json_or_as_text(dashboard, agent, typed, reply):
    dashboard.post(f"{CHECKS}new/", FORM | {"0.0-command": "orderStatus", "0.0-reply": typed})
    assert Check.unscoped.get().read_spec().turns[0].calls[0].reply == reply


def test_a_fault_is_shown_and_loses_nothing(dashboard, agent):
    page = dashboard.post(f"{CHECKS}new/", FORM | {"0.0-command": "orderStatus", "0.0-arguments": '{"id": 42'}).text
    assert "This is not valid JSON at line 1" in page
    assert "Order 42?" in page
    assert not Check.unscoped.exists()


def test_a_viewer_reads_checks_and_changes_none(client, workspace, agent):
    check = add_check(agent, order_check())
    client.force_login(workspace.memberships.create(user=User.objects.create_user("v@a.example"), role="viewer").user)
    assert client.get(f"{CHECKS}{check.pk}/").status_code == 200
    for path in ("runs/", f"{check.pk}/", f"{check.pk}/delete/"):
        assert client.post(CHECKS + path, FORM).status_code == 403


def test_the_list_takes_the_same_queries_for_one_check_and_many(dashboard, agent, django_assert_num_queries):
    add_check(agent, order_check())
    dashboard.post(f"{CHECKS}runs/")
    with CaptureQueriesContext(connection) as few:
        dashboard.get(CHECKS)
    count = len(few)
    for name in "abc":
        add_check(agent, order_check(name))
        dashboard.post(f"{CHECKS}runs/")
    with django_assert_num_queries(count):
        dashboard.get(CHECKS)


@pytest.mark.browser
def test_a_conversation_becomes_a_check_that_fails_and_is_fixed(
    owner_page, job_worker, api, agent, model_server, customer_api
):
    page = owner_page
    deploy(agent)
    customer_api.answer("GET", "/orders/42", {"status": "shipped"})
    model_server.script(calls("orderStatus", id="42"), says("It has shipped."))
    chat = api.start()
    chat.send("Where is order 42?")

    page.goto(CHECKS)
    expect(page.get_by_text("No checks yet")).to_be_visible()
    page.goto(f"/w/acme/sessions/{chat.session['id']}/")
    page.get_by_role("link", name="Save as check").click()
    page.get_by_label("The answer contains").fill("shipped")
    page.get_by_role("button", name="Add message").click()
    page.get_by_label("The visitor says").nth(1).fill("Thanks!")
    page.get_by_role("button", name="Add call").nth(1).click()
    page.get_by_label("Command").nth(1).fill("cancelOrder")
    assert_accessible(page)
    page.get_by_role("button", name="Save check").click()

    model_server.script(calls("orderStatus", id="42"), (gate := pause()) + says("It has shipped."), says("Bye."))
    page.get_by_role("button", name="Run checks").click()
    expect(page.get_by_text("0 of 1 done.")).to_be_visible()
    gate.release()
    expect(page.get_by_text("Message 2: Expected a call to cancelOrder, and there was none.")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert_accessible(page)

    page.get_by_role("link", name="Open the check").click()
    page.get_by_role("button", name="Remove call").nth(1).click()
    expect(page.get_by_label("Command")).to_have_count(1)
    page.get_by_role("button", name="Save check").click()
    assert_accessible(page)
    model_server.script(calls("orderStatus", id="42"), says("It has shipped."), says("Bye."))
    page.get_by_role("button", name="Run Where is order 42? on the draft").click()
    expect(page.get_by_text("1 of 1 passed.")).to_be_visible()
    page.get_by_text("Where is order 42?", exact=True).click()
    page.get_by_role("link", name="See the trace").click()
    expect(page.get_by_text("Bye.").first).to_be_visible()
    assert len(customer_api.received) == 1
