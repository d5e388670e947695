"""A deploy that its checks hold back changes nothing for visitors."""

from copy import deepcopy

import pytest

from apps.agents.models import Agent, Deployment, DeploymentSecret, Embed
from apps.core.errors import Refused
from apps.inference.models import HostedModel
from apps.sessions.models import Document
from apps.tenants.models import Secret, Workspace
from tests.checks.conftest import order_check
from tests.support.api_client import ApiClient
from tests.support.model_server import calls, says


def read_live():
    """All that a visitor's turn reads besides its release."""
    rows = [
        list(model.unscoped.values()) for model in (Document, Secret, DeploymentSecret, HostedModel, Embed, Deployment)
    ]
    return [*rows, list(Agent.unscoped.values_list("name", "switched_off"))]


@pytest.fixture
def edited(apply, file):
    """The next version of a deployed file, with a check, and a change to everything that is in no release."""
    file["secrets"]["model_key"] = {"value": "first-key"}
    file["models"] = [{"name": "big", "url": "https://models.example/v1", "model": "one", "secret": "model_key"}]
    documents = [{"title": "Returns", "content": "30 days."}, {"title": "Hours", "content": "9-5"}]
    file["agents"][0] |= {"documents": documents, "deployments": {"production": {"widget": {"title": "Help"}}}}
    file["agents"] += [{"name": "writer", "model": "big"}, {"name": "sales"}]
    apply(file, deploy="production")

    edited = deepcopy(file)
    edited["secrets"] = {"shop_token": {"value": "second-token"}, "model_key": {"value": "second-key"}}
    edited["models"][0] |= {"url": "https://other.example/v1", "model": "two"}
    production = {"urls": {"weather": "https://weather.example"}, "secrets": {"shop_token": {"value": "own-token"}}}
    edited["agents"][0] |= {
        "instructions": "Be brief.",
        "checks": [order_check()],
        "documents": [{"title": "Returns", "content": "No returns."}],
        "switched_off": ["shop/cancelOrder"],
        "deployments": {"production": production | {"widget": {"title": "Ask"}}},
    }
    del edited["agents"][-1]
    return edited


def test_failing_checks_leave_all_that_visitors_meet(apply, edited, model_server):
    before = read_live()
    model_server.script(says("No idea."))
    with pytest.raises(Refused, match=r'(?s)These wait for the deploy:.*~ document "Returns".*fails these checks'):
        apply(edited, deploy="production", prune=True)
    assert read_live() == before
    assert Agent.unscoped.get(name="support").instructions == "Be brief."


def test_passing_checks_let_all_of_it_through(apply, edited, model_server):
    model_server.script(calls("orderStatus", id="42"), says("It has shipped."))
    changes = apply(edited, deploy="production", prune=True).changes
    assert changes[-1] == "Deploy support release 2 to production"
    assert len(changes) == len(set(changes))
    assert list(Document.unscoped.values_list("content", flat=True)) == ["No returns."]
    assert [secret.open().value for secret in Secret.unscoped.all()] == ["second-key", "second-token"]
    assert (HostedModel.unscoped.get().model_id, Embed.unscoped.get().title) == ("two", "Ask")
    assert apply(edited, deploy="production", prune=True).changes == []


def test_the_api_lists_what_waits_and_a_dry_run_shows_it(edited):
    api, before = ApiClient(Workspace.objects.get()), read_live()
    body = {"file": {"workspace": "acme", "agents": edited["agents"]}, "deploy": "production"}
    line = '~ document "Returns" of support'
    assert line in api("POST", "apply/", body | {"dry_run": True})["changes"]
    report = api("POST", "apply/", body)
    assert (line in report["waiting"], line in report["changes"]) == (True, False)
    assert read_live() == before


def test_a_fault_in_what_waits_is_found_before_any_check_runs(apply, edited, model_server):
    edited["agents"][0]["deployments"]["production"]["widget"]["color"] = "red"
    with pytest.raises(Refused, match="Give a colour"):
        apply(edited, deploy="production")
    assert (model_server.requests, Agent.unscoped.get(name="support").releases.count()) == ([], 1)


def test_without_a_deploy_what_applies_at_once_names_the_releases(apply, edited):
    notes = "\n".join(apply(edited).notes)
    assert (
        "shop_token is in no release, so its change applies at once to support release 1 (live in production)" in notes
    )
    assert "model big is in no release, so its change applies at once to writer release 1" in notes
    assert "documents and environments of support change at once" in notes


@pytest.mark.parametrize("deploy", ["", "production"])
def test_a_secret_is_not_moved_from_under_a_release_in_use(apply, file, deploy):
    apply(file, deploy="production")
    file["tools"][1]["openapi"]["url"] = "https://new.example"
    with pytest.raises(Refused, match=r"secrets.shop_token: .* in use: support release 1"):
        apply(file, deploy=deploy, environ={"SHOP_TOKEN": "new-token"})
