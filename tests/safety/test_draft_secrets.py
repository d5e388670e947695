"""A value that is typed into a draft reaches visitors with the release that holds that draft, and not before."""

import pytest

from apps.tenants.models import Secret
from tests.agents.conftest import agent, ask_weather, tool  # noqa: F401
from tests.dashboard.tools.pages import Editor
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.use_cases import publish_tool

FUNCTION = "/w/acme/functions/get_weather/"
PRODUCTION = "agents/support/deployments/production/"


@pytest.fixture
def sent(ask_weather, customer_api):  # noqa: F811
    def sent(**session):
        assert ask_weather(**session)["calls"][0]["ok"]
        return customer_api.last.headers["Authorization"].removeprefix("Bearer ")

    return sent


@pytest.fixture
def live(agent):  # noqa: F811
    deploy(agent)
    return agent


def ship(api):
    number = api("POST", "tools/get_weather/releases/", {})["number"]
    api("PATCH", "agents/support/skills/get_weather/", {"version": number})
    api("PUT", PRODUCTION, {"release": api("POST", "agents/support/releases/", {})["number"]})


def test_a_typed_token_waits_for_a_deploy_and_a_rollback_brings_the_old_one_back(live, dashboard, api, sent):
    Editor(dashboard, FUNCTION).fill(token="sandbox-token").save()
    assert "visitors get this one once you deploy" in dashboard.get(FUNCTION).text
    assert sent() == "workspace-token"
    ship(api)
    assert sent() == "sandbox-token"
    api("POST", f"{PRODUCTION}rollback/")
    assert sent() == "workspace-token"


def test_a_pasted_curl_command_leaves_the_live_token(workspace, dashboard, customer_api, sent):
    def paste(url, token):
        curl = f"curl '{customer_api.url}/weather?city=Oslo' -H 'Authorization: Bearer {token}'"
        editor = Editor(dashboard, url).fill(name="get_weather", description="Gets the weather.", curl=curl)
        editor.press("curl").save()

    paste("/w/acme/functions/~new/", "live-token")
    deploy(make_agent(workspace, workspace.tool_set.get()))
    paste(FUNCTION, "sandbox-token")
    paste(FUNCTION, "second-sandbox-token")
    assert sent() == "live-token"
    assert [secret.open().value for secret in Secret.unscoped.all()] == ["live-token", "second-sandbox-token"]


def test_the_api_keeps_the_live_token_and_makes_no_version_of_the_same_value(live, api, customer_api, sent):
    def put(value):
        entry = function_entry("get_weather", f"{customer_api.url}/weather", auth={"bearer": "token"}, city="string")
        saved = api("PUT", "tools/get_weather/", {"definition": entry, "secrets": {"token": value}})
        return saved["credentials"][0]["secret"]

    values = ("workspace-token", "sandbox-token", "sandbox-token", "workspace-token")
    assert [put(value) for value in values] == ["token", "token--2", "token--2", "token"]
    assert sent() == "workspace-token"


def test_an_environments_own_value_stands_in_for_the_new_version_too(live, api, sent):
    api("PUT", f"{PRODUCTION}secrets/token/", {"value": "production-token"})
    api("PATCH", "tools/get_weather/", {"secrets": {"token": "sandbox-token"}})
    ship(api)
    assert (sent(), sent(environment="draft")) == ("production-token", "sandbox-token")


def test_a_draft_leaves_the_value_that_a_borrowed_release_sends(workspace, other_workspace, api, customer_api, sent):
    entry = function_entry("get_weather", f"{customer_api.url}/weather", auth={"bearer": "token"}, city="string")
    lent = make_tool(other_workspace, entry, secrets={"token": "theirs"})
    other_workspace.tool_set.update(is_global=True)
    make_tool(workspace, entry | {"name": "own"}, secrets={"token": "live-token"})
    deploy(make_agent(workspace, publish_tool(tool=lent, actor=None)))
    api("PATCH", "tools/own/", {"secrets": {"token": "sandbox-token"}})
    assert sent() == "live-token"
