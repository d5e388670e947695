"""A value that is typed into a draft reaches visitors with the release that holds that draft, and not before."""

import re

import pytest

from apps.core.formats.documents import load_document
from apps.tenants.models import Secret
from tests.agents.conftest import agent, ask_weather, tool  # noqa: F401
from tests.dashboard.tools.pages import Editor
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.commands import command
from tests.support.use_cases import publish_tool
from tests.workspace_files.conftest import apply, write  # noqa: F401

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
    assert "once you publish their agent, take in this tool" in dashboard.get(FUNCTION).text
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


@pytest.fixture
def rotated(live, api):
    api("PATCH", "tools/get_weather/", {"secrets": {"token": "second-token"}})
    ship(api)


@pytest.fixture
def original(customer_api):
    entry = function_entry("get_weather", f"{customer_api.url}/weather", auth={"bearer": "token"}, city="string")
    return {"workspace": "acme", "secrets": {"token": {"env": "TOKEN"}}, "tools": [entry]}


@pytest.mark.parametrize("door", ["page", "api", "file"])
def test_replacing_a_secret_reaches_every_version_and_names_what_it_misses(
    rotated,
    api,
    dashboard,
    apply,  # noqa: F811
    original,
    customer_api,
    sent,
    door,
):
    api("PUT", "agents/support/deployments/staging/secrets/token/", {"value": "staging-token"})
    if door == "page":
        page = f"/w/acme/secrets/{Secret.unscoped.get(name='token').pk}/"
        assert "support release 2 (live in production)" in dashboard.get(page).text
        told = dashboard.post(page, {"value": "third-token", "origins": customer_api.url}, follow=True).text
    elif door == "api":
        told = api("PUT", "secrets/token/", {"value": "third-token", "origins": [customer_api.url]})["overridden_in"]
    else:
        told = " ".join(apply(original, environ={"TOKEN": "third-token"}).notes)
    assert "support in staging" in told
    assert sent() == "third-token"
    api("POST", f"{PRODUCTION}rollback/")
    assert sent() == "third-token"


def test_the_list_shows_versions_as_one_secret_with_what_sends_each(rotated, dashboard):
    page = dashboard.get("/w/acme/secrets/").text
    assert len(re.findall(r">\s*Replace\s*<", page)) == 1
    assert re.search(r"rollback target of production.*token--2.*release 2 \(live in production", page, re.S)


def test_an_export_needs_one_value_and_an_old_file_is_told_of_the_newer(rotated, apply, original, sent):  # noqa: F811
    exported = load_document(command("export", "acme"))
    assert exported["secrets"] == {"token--2": {"env": "TOKEN"}}
    report = apply(exported, environ={"TOKEN": "second-token"})
    assert (report.changes, report.notes) == ([], [])
    assert "a newer value, token--2" in apply(original, environ={"TOKEN": "workspace-token"}).notes[0]
    assert sent() == "second-token"


@pytest.mark.parametrize(("is_published", "told"), [(False, "unpublished changes"), (True, "a newer release, 2")])
def test_publishing_the_agent_offers_to_take_in_a_new_token(live, api, dashboard, sent, is_published, told):
    def read_form():
        page = dashboard.get("/w/acme/agents/support/publish/").text
        assert told in page and "token--2" in page
        return dict(re.findall(r'name="(revision|with_updates)" value="(\w+)"', page)) | {"environment": "production"}

    Editor(dashboard, FUNCTION).fill(token="second-token").save()
    if is_published:
        api("POST", "tools/get_weather/releases/", {})
    stale = dashboard.post("/w/acme/agents/support/publish/", read_form() | {"with_updates": "older"})
    assert "Someone changed a tool" in stale.text
    dashboard.post("/w/acme/agents/support/publish/", read_form())
    assert sent() == "second-token"
    assert "Take in tool changes" not in dashboard.get("/w/acme/agents/support/publish/").text


def test_saving_a_token_names_the_tools_that_keep_the_old_one(live, workspace, dashboard, customer_api):
    make_tool(workspace, function_entry("refund", customer_api.url, auth={"bearer": "token"}))
    Editor(dashboard, FUNCTION).fill(token="second-token").save()
    assert "keep the value that they have: refund." in dashboard.get(FUNCTION).text


def test_a_second_rotation_can_use_the_secrets_own_name(rotated, api, sent):
    api("PATCH", "tools/get_weather/", {"secrets": {"token": "third-token"}})
    assert sent() == "second-token"
    ship(api)
    assert sent() == "third-token"
