import pytest

from apps.inference.models import HostedModel
from tests.dashboard.agents.steps import AGENT, converse, draft_fields
from tests.support.model_server import fails, says

NEW = "/w/acme/models/new/"


@pytest.fixture
def fields(model_server, settings):
    settings.ALLOWED_NETWORKS = [*settings.ALLOWED_NETWORKS, model_server.address]
    return {"name": "own", "base_url": model_server.url, "model_id": "big", "protocol": "chat", "key": "sk-typed-key"}


def test_an_agent_runs_on_an_added_model_whose_key_is_never_shown(dashboard, agent, fields, model_server):
    dashboard.post(NEW, fields)
    assert "sk-typed-key" not in dashboard.get("/w/acme/models/own/edit/").text
    dashboard.post(AGENT, draft_fields(agent, model="own"))
    model_server.script(says("Hi."))
    converse(agent, "Hello")
    assert (model_server.last.json["model"], model_server.last.headers["Authorization"]) == (
        "big",
        "Bearer sk-typed-key",
    )
    assert "own is in use" in dashboard.post("/w/acme/models/own/delete/").text


def test_a_connection_test_saves_nothing_and_gives_the_cause(dashboard, fields, model_server):
    model_server.otherwise = lambda body: fails(404, "There is no such model.")
    page = dashboard.post(NEW, fields | {"test": "yes"})
    assert "There is no such model." in page.text
    assert "sk-typed-key" not in page.text
    assert not HostedModel.unscoped.exists()


def test_a_name_is_used_once(dashboard, fields):
    dashboard.post(NEW, fields)
    assert "already a model named own" in dashboard.post(NEW, fields).text


def test_a_new_host_asks_for_the_key_again(dashboard, fields):
    dashboard.post(NEW, fields)
    page = dashboard.post("/w/acme/models/own/edit/", fields | {"base_url": "https://models.example/v1", "key": ""})
    assert list(page.context["form"].errors) == ["key"]


def test_deleting_a_model(dashboard, fields):
    dashboard.post(NEW, fields)
    assert "No hosted models" in dashboard.post("/w/acme/models/own/delete/", follow=True).text
