"""What production, a rollback target or an open conversation depends on is not deleted, and not changed unannounced."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.agents.drafts.editing import remove_skill
from apps.inference.models import HostedModel
from apps.sessions.models import Session, Turn
from apps.tenants.models import Secret, User, Workspace
from apps.tools.models import Tool
from tests.agents.conftest import agent, ask_weather, tool  # noqa: F401
from tests.support.api_client import ApiClient
from tests.support.building import deploy, make_agent
from tests.support.members import client_for
from tests.support.use_cases import publish_tool, save_agent

PRODUCTION = "agents/support/deployments/production/"
TAB = "/w/acme/agents/support/deployments/"
MODEL = {
    "name": "own",
    "base_url": "https://models.example/v1",
    "model_id": "big",
    "protocol": "chat",
    "key": "sk-1234",
}


@pytest.fixture
def live(agent):  # noqa: F811
    deploy(agent)
    return agent


@pytest.fixture
def operator(db):
    return client_for(User.objects.create_superuser("operator@example.com"))


@pytest.fixture
def on_own_model(agent, dashboard):  # noqa: F811
    """Release 1 runs on a hosted model, which the draft has since left."""
    dashboard.post("/w/acme/models/new/", MODEL)
    deploy(save_agent(agent=agent, actor=None, model="own"))
    return save_agent(agent=agent, actor=None, model="")


@pytest.fixture
def borrower(tool, other_workspace):  # noqa: F811
    Tool.unscoped.update(is_global=True, shares_secrets=True)
    deploy(make_agent(other_workspace, publish_tool(tool=tool, actor=None), name="forecaster"))
    return ApiClient(other_workspace)


def refusal(api, path):
    return api("DELETE", path, expect=409)["error"]["message"]


def test_a_secret_is_kept_until_no_deployment_rollback_or_conversation_needs_it(live, api, ask_weather):  # noqa: F811
    chat = api.start()
    assert "support release 1 (live in production)" in refusal(api, "secrets/token/")
    remove_skill(skill=live.skills.get(), actor=None)
    deploy(live)
    assert "support release 1 (the rollback target of production)" in refusal(api, "secrets/token/")
    deploy(live)
    assert "support release 1 (with open conversations in production)" in refusal(api, "secrets/token/")

    long_ago = timezone.now() - timedelta(days=2)
    Session.unscoped.update(created_at=long_ago)
    assert ask_weather(chat)["calls"][0]["ok"]
    assert "open conversations" in refusal(api, "secrets/token/")
    Turn.unscoped.update(created_at=long_ago)
    api("DELETE", "secrets/token/", expect=204)


def test_the_dashboard_and_admin_refuse_too(live, dashboard, operator):
    pk = Secret.unscoped.get().pk
    assert "live in production" in dashboard.post(f"/w/acme/secrets/{pk}/delete/").text
    page = operator.post(f"/admin/tenants/secret/{pk}/delete/", {"post": "yes"}, follow=True)
    assert "token is in use" in page.text
    assert Secret.unscoped.exists()


def test_of_an_environments_value_and_the_workspaces_either_can_go_but_not_both(live, api):
    own = f"{PRODUCTION}secrets/token/"
    api("PUT", own, {"value": "production-token"})
    api("DELETE", own, expect=204)
    api("PUT", own, {"value": "production-token"})
    api("DELETE", "secrets/token/", expect=204)
    assert "live in production" in refusal(api, own)
    assert len(api("GET", f"{PRODUCTION}secrets/")["results"]) == 1


def test_changing_a_model_through_the_api_names_the_releases_that_it_reaches(on_own_model, api):
    url = api("GET", "models/own/")["url"]
    [use] = api("PUT", "models/own/", {"model": "another", "url": url})["used_by"]
    assert "live in production" in use


def test_a_rollback_targets_model_is_kept(on_own_model, dashboard):
    deploy(on_own_model)
    assert "release 1 (the rollback target of production)" in dashboard.post("/w/acme/models/own/delete/").text
    deploy(on_own_model)
    dashboard.post("/w/acme/models/own/delete/")
    assert (HostedModel.unscoped.count(), [secret.name for secret in Secret.unscoped.all()]) == (0, ["token"])


def test_a_release_whose_model_is_gone_gets_no_visitors(on_own_model, api, dashboard):
    # As the first version allowed.
    HostedModel.unscoped.all().delete()
    assert "Release 1 cannot answer" in dashboard.get(TAB).text
    deploy(on_own_model)
    attempts = [
        ("POST", "rollback/", None),
        ("PUT", "", {"release": 1}),
        ("PUT", "canary/", {"release": 1, "percent": 5}),
    ]
    for method, path, body in attempts:
        assert api(method, PRODUCTION + path, body, expect=409)["error"]["code"] == "unknown_model"
    assert "cannot answer" not in dashboard.get(TAB).text


def test_a_live_release_without_its_secret_says_so(live, api, dashboard, customer_api):
    assert "no value" not in dashboard.get(TAB).text
    api("PUT", "secrets/token/", {"value": "moved", "origins": ["https://elsewhere.example"]})
    assert f"Release 1 has no value of the secret token for {customer_api.url}" in dashboard.get(TAB).text


def test_a_model_neither_takes_nor_deletes_a_secret_that_a_tool_uses(live, api, dashboard, ask_weather):  # noqa: F811
    dashboard.post("/w/acme/models/new/", MODEL | {"key": ""})
    HostedModel.unscoped.update(secret=(token := Secret.unscoped.get()))
    dashboard.post("/w/acme/models/own/edit/", MODEL)
    assert HostedModel.unscoped.get().secret.name == "model_own"
    HostedModel.unscoped.update(secret=token)
    dashboard.post("/w/acme/models/own/delete/")
    assert not HostedModel.unscoped.exists()
    assert ask_weather()["calls"][0]["ok"]


def test_a_change_that_applies_at_once_names_the_releases_and_asks_first(on_own_model, dashboard, operator):
    secrets = [f"/w/acme/secrets/{secret.pk}/" for secret in Secret.unscoped.all()]
    for path in ("/w/acme/models/own/edit/", *secrets, f"{TAB}production/", "/w/acme/agents/support/documents/new/"):
        assert (
            'data-confirm="This applies at once to support release 1 (live in production)."' in dashboard.get(path).text
        )
    for path in ("/w/acme/models/new/", f"{TAB}staging/"):
        assert "applies at once" not in dashboard.get(path).text
    for path in (
        f"inference/hostedmodel/{HostedModel.unscoped.get().pk}",
        f"tenants/secret/{Secret.unscoped.last().pk}",
    ):
        assert "support release 1 (live in production)" in operator.get(f"/admin/{path}/change/").text


def test_a_lent_secret_its_tool_and_its_workspace_are_kept(borrower, workspace, api, dashboard, ask_weather):  # noqa: F811
    message = refusal(api, "secrets/token/")
    assert "another workspace" in message and "forecaster" not in message
    assert "Shares secrets" in refusal(api, "tools/get_weather/")
    assert "Shares secrets" in dashboard.post("/w/acme/settings/delete/", {"name": "acme"}).text
    assert ask_weather(client=borrower, agent="forecaster")["calls"][0]["ok"]

    Tool.unscoped.update(shares_secrets=False)
    dashboard.post("/w/acme/settings/delete/", {"name": "acme"})
    assert not Workspace.objects.filter(name="acme").exists()
