"""A host that one editor adds for a secret gets the next value only if whoever enters that agrees."""

import pytest

from apps.agents.models import DeploymentSecret
from apps.core.errors import Refused
from apps.inference.models import HostedModel
from apps.tenants.models import Secret
from tests.agents.conftest import agent, tool  # noqa: F401
from tests.dashboard.tools.pages import Editor
from tests.support.building import deploy
from tests.support.members import add_member, client_for
from tests.workspace_files.conftest import apply, write  # noqa: F401

ADDED = "https://added.example"
STAGING = "/w/acme/agents/support/deployments/staging/"


@pytest.fixture
def editor(workspace, agent):  # noqa: F811
    deploy(agent, "staging")
    return client_for(add_member(workspace, "editor").user)


@pytest.fixture
def page(editor, customer_api):
    """The secret's, after the editor has given it one more host."""
    page = f"/w/acme/secrets/{Secret.unscoped.get().pk}/"
    editor.post(page, {"value": "made-up", "origins": f"{customer_api.url} {ADDED}"})
    return page


def list_values(model=Secret):
    return [row.open().value for row in model.unscoped.all() if ADDED in row.origins]


def test_the_replace_page_asks_for_a_tick_once(page, dashboard, customer_api):
    form = {"value": "real", "origins": f"{customer_api.url} {ADDED}"}
    assert f"Tick {ADDED}" in dashboard.post(page, form).text
    assert list_values() == ["made-up"]
    dashboard.post(page, form | {"agreed": ADDED})
    assert list_values() == ["real"]
    assert "Someone else added" not in dashboard.get(page).text


def test_a_tools_or_a_models_form_does_not_carry_a_value_there(page, workspace, dashboard, api, customer_api):
    assert ADDED in Editor(dashboard, "/w/acme/functions/get_weather/").fill(token="real").post("save").text
    assert (
        api("PATCH", "tools/get_weather/", {"secrets": {"token": "real"}}, expect=409)["error"]["code"] == "new_origin"
    )
    model = {"name": "own", "base_url": f"{customer_api.url}/v1", "model_id": "m"}
    row = HostedModel.unscoped.create(workspace=workspace, secret=Secret.unscoped.get(), **model)
    assert ADDED in dashboard.post("/w/acme/models/own/edit/", model | {"protocol": row.protocol, "key": "real"}).text
    assert list_values() == ["made-up"]


def test_a_file_has_to_name_the_host(page, apply):  # noqa: F811
    with pytest.raises(Refused, match=f"would also go to {ADDED}"):
        apply({"workspace": "acme", "secrets": {"token": {"value": "real"}}})
    apply({"workspace": "acme", "secrets": {"token": {"value": "real", "origins": [ADDED]}}})
    assert list_values() == ["real"]


@pytest.mark.parametrize("door", ["page", "api", "file"])
def test_an_environments_value_waits_for_agreement_to_anothers_url(editor, dashboard, api, apply, door):  # noqa: F811
    def enter(*origins):
        secret = {"value": "real", "origins": list(origins)}
        if door == "page":
            return dashboard.post(
                STAGING, {"url-get_weather": ADDED, "secret-token": "real", "agreed-token": origins}
            ).text
        if door == "api":
            return api.request("PUT", "agents/support/deployments/staging/secrets/token/", secret).text
        entry = {
            "name": "support",
            "skills": ["get_weather"],
            "deployments": {"staging": {"secrets": {"token": secret}}},
        }
        try:
            apply({"workspace": "acme", "agents": [entry]})
        except Refused as refusal:
            return refusal.message

    editor.post(STAGING, {"url-get_weather": ADDED})
    assert f"would also go to {ADDED}" in enter()
    assert list_values(DeploymentSecret) == []
    enter(ADDED)
    assert list_values(DeploymentSecret) == ["real"]
