"""A page or a script that saw an earlier state of a deployment changes nothing."""

import re
from html import unescape

import pytest

from apps.agents.models import Deployment
from apps.tenants.models import User
from tests.agents.conftest import agent, tool  # noqa: F401
from tests.dashboard.agents.steps import add_weather_check
from tests.support.building import deploy
from tests.support.members import client_for

PRODUCTION = "agents/support/deployments/production/"
AGENT = "/w/acme/agents/support/"
TAB = f"{AGENT}deployments/"


@pytest.fixture(autouse=True)
def canary(agent, api):  # noqa: F811
    """Release 2 is live, after 1, and 3 is the canary."""
    for environment in ("production", "production", "staging"):
        deploy(agent, environment)
    api("PUT", f"{PRODUCTION}canary/", {"release": 3, "percent": 10})


def read_state():
    return Deployment.unscoped.values_list("release__number", "canary_release__number").get(environment="production")


def read_button(client, path, label, **chosen):
    """Gives a function that presses the button as the page has it now."""
    forms = re.findall(r"<form.*?</form>", client.get(path).text, re.S)
    form = [form for form in forms if re.search(rf">\s*{label}\s*<", form)][-1]
    named = re.findall(r"<(?:input|button)[^>]*>", form)
    pairs = [[re.search(rf'\b{key}="([^"]*)"', tag) for key in ("name", "value")] for tag in named]
    values = {name[1]: value[1] for name, value in pairs if name and value}
    action = re.match(r'<form[^>]* action="([^"]*)"', form)
    return lambda: client.post(unescape(action[1]) if action else path, values | chosen, follow=True)


def test_deploying_the_live_release_ends_the_canary_and_keeps_the_way_back(api):
    deployment = api("PUT", PRODUCTION, {"release": 2})
    assert [deployment[name] for name in ("release", "canary_release", "previous_release")] == [2, None, 1]


BUTTONS = [
    (TAB, "Promote release 3", {}, (3, None)),
    (TAB, "Change canary", {"release": 3, "percent": 50}, (2, 3)),
    (TAB, "Stop canary", {}, (2, None)),
    (TAB, "Deploy", {"release": 1}, (1, None)),
    (TAB, "Roll back to release 1", {}, (1, None)),
    (f"{AGENT}releases/3/", "Deploy to production", {}, (3, None)),
]


@pytest.mark.parametrize(("path", "label", "chosen", "outcome"), BUTTONS, ids=[each[1] for each in BUTTONS])
def test_a_button_works_only_on_what_its_page_showed(dashboard, api, path, label, chosen, outcome):
    old = read_button(dashboard, path, label, **chosen)
    api("DELETE", f"{PRODUCTION}canary/")
    assert "have changed since you looked" in old().text
    assert read_state() == (2, None)

    api("PUT", f"{PRODUCTION}canary/", {"release": 3, "percent": 10})
    assert "have changed since" not in read_button(dashboard, path, label, **chosen)().text
    assert read_state() == outcome


def test_a_promotion_that_waited_for_checks_does_not_outlive_its_canary(agent, dashboard, api):  # noqa: F811
    add_weather_check(agent)
    gate = read_button(dashboard, TAB, "Promote release 3")().redirect_chain[-1][0]
    api("DELETE", f"{PRODUCTION}canary/")
    assert "have changed since you looked" in read_button(dashboard, gate, "Override and deploy")().text
    assert read_state() == (2, None)


@pytest.mark.parametrize(("action", "label"), [("go_back", "Roll back"), ("deploy", "Deploy")])
def test_admins_pages_are_held_to_what_they_showed(api, action, label):
    operator = client_for(User.objects.create_superuser("operator@example.com"))
    deployment = Deployment.unscoped.get(environment="production")
    path = f"/admin/agents/deployment/{deployment.pk}/{action}/"
    old = read_button(operator, path, label, release=deployment.canary_release_id)
    api("DELETE", f"{PRODUCTION}canary/")
    assert "after you opened this page" in old().text
    assert read_state() == (2, None)


def test_a_rollback_that_is_sent_twice_with_its_revision_acts_once(api):
    seen = str(api("GET", PRODUCTION)["revision"])
    api("POST", f"{PRODUCTION}rollback/", If_Match=seen)
    assert api("POST", f"{PRODUCTION}rollback/", If_Match=seen, expect=409)["error"]["code"] == "edit_conflict"
    assert read_state() == (1, None)
