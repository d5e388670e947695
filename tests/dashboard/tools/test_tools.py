import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.core.database.versions import to_canonical_json
from apps.dashboard.tools.starters import list_starters
from apps.tools.models import Tool, ToolRelease
from tests.dashboard.agents.steps import make_shop
from tests.dashboard.tools.pages import Editor, read_saved, shop_document
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.members import add_member, client_for
from tests.support.use_cases import publish_agent_with_tools, publish_tool, read_draft

TOOLS = "/w/acme/tools/"
WEATHER = f"{TOOLS}weather/"


def weather_entry(name="weather", **options):
    return function_entry(name, "https://api.example.com/now", city="string", **options)


@pytest.fixture
def weather(workspace):
    return make_tool(workspace, weather_entry())


def publish(tool):
    return publish_tool(tool=tool, actor=None)


def test_the_list_tells_whether_a_draft_is_published(dashboard, weather):
    assert "Draft only" in dashboard.get(TOOLS).text
    dashboard.post(f"{WEATHER}releases/", {"note": "The first."})
    assert "Release 1" in (page := dashboard.get(TOOLS).text) and "Edited since" not in page
    assert "The first." in (page := dashboard.get(f"{WEATHER}releases/").text) and "same as release 1" in page
    Editor(dashboard, "/w/acme/functions/weather/").fill(description="Other words.").save()
    assert "Edited since" in dashboard.get(TOOLS).text


@pytest.mark.parametrize("url", [TOOLS, "/w/acme/functions/", f"{WEATHER}releases/"])
def test_a_longer_list_takes_no_more_queries(dashboard, workspace, other_workspace, weather, url):
    def add_rows_and_count_queries(numbers):
        for number in numbers:
            agent = make_agent(
                workspace, publish(weather), make_tool(workspace, weather_entry(f"t{number}")), name=f"a{number}"
            )
            publish_agent_with_tools(agent=agent, actor=None)
            publish(make_tool(other_workspace, weather_entry(f"g{number}")))
        Tool.unscoped.filter(workspace=other_workspace).update(is_global=True)
        with CaptureQueriesContext(connection) as queries:
            assert dashboard.get(url).status_code == 200
        return len(queries)

    assert add_rows_and_count_queries([0]) == add_rows_and_count_queries([1, 2, 3])


def test_a_global_tool_shows_its_release_and_never_its_draft(dashboard, other_workspace):
    tool = make_tool(other_workspace, weather_entry("shared", description="Published words."))
    release, private = publish(tool), publish(make_tool(other_workspace, weather_entry("private")))
    Tool.unscoped.filter(pk=tool.pk).update(is_global=True)
    make_tool(other_workspace, weather_entry("renamed", description="Draft words."), tool=tool)
    pages = dashboard.get(TOOLS).text + dashboard.get(f"{TOOLS}~global/{release.pk}/").text
    assert "shared" in pages and "Published words." in pages
    assert not any(word in pages for word in ("Draft words.", "renamed", "private"))
    assert dashboard.get(f"{TOOLS}~global/{private.pk}/").status_code == 404
    assert dashboard.get(f"{TOOLS}renamed/yaml/").status_code == 404


def test_a_release_lists_its_uses_in_this_workspace_only(dashboard, workspace, other_workspace, weather):
    release = publish(weather)
    Tool.unscoped.update(is_global=True)
    for where, name in ((workspace, "helpdesk"), (other_workspace, "stranger")):
        publish_agent_with_tools(agent=make_agent(where, release, name=name), actor=None)
    page = dashboard.get(f"{WEATHER}releases/").text
    assert "helpdesk</a> draft" in page and "helpdesk</a> release 1" in page
    assert "stranger" not in page
    refusal = dashboard.post(f"{WEATHER}releases/1/delete/")
    assert refusal.status_code == 409 and "stranger" not in refusal.text


def test_any_two_versions_can_be_compared(dashboard, workspace, weather):
    for words in ("Second.", "Third."):
        publish(weather)
        make_tool(workspace, weather_entry(description=words), tool=weather)

    def compare(query):
        change = dashboard.get(f"{WEATHER}diff/{query}").context["changes"][0]
        return change.old, change.new

    assert compare("") == ("Second.", "Third.")
    assert compare("?old=2&new=1") == ("Second.", "Runs weather.")
    assert dashboard.get(f"{WEATHER}diff/?old=9").status_code == 404


def test_a_tool_is_deleted_only_when_nothing_uses_it(dashboard, workspace, weather):
    agent = make_agent(workspace, publish(weather))
    refusal = dashboard.post(f"{WEATHER}delete/")
    assert refusal.status_code == 409 and "support" in refusal.text
    agent.delete()
    dashboard.post(f"{WEATHER}delete/")
    assert not Tool.unscoped.exists() and not ToolRelease.unscoped.exists()


@pytest.mark.parametrize("starter", [starter for starter in list_starters() if starter.example], ids=lambda s: s.slug)
def test_each_starting_example_saves_as_it_is(dashboard, starter):
    assert f"?start={starter.slug}" in dashboard.get(f"{TOOLS}~new/").text
    Editor(dashboard, f"{TOOLS}~new/yaml/?start={starter.slug}").save()
    tool = Tool.unscoped.get()
    assert dashboard.get(f"{TOOLS}{tool.name}/", follow=True).status_code == 200
    before = read_draft(tool)
    Editor(dashboard, f"{TOOLS}{tool.name}/commands/{before.commands[0].name}/").save()
    assert read_draft(tool) == before


def test_saving_the_yaml_as_it_opens_changes_nothing(dashboard, workspace):
    document = json.dumps(shop_document("https://shop.example"))
    tool = make_tool(workspace, {"name": "shop", "description": "1e3", "openapi": {"document": document}})
    before = to_canonical_json(read_draft(tool))
    Editor(dashboard, f"{TOOLS}shop/yaml/").save()
    assert to_canonical_json(read_saved("shop")) == before
    assert Tool.unscoped.get().source == document


def test_the_yaml_editor_asks_for_the_secrets_that_it_names(dashboard, customer_api):
    entry = function_entry("weather", customer_api.url, auth={"bearer": "token"})
    Editor(dashboard, f"{TOOLS}~new/yaml/").fill(definition=json.dumps(entry)).save()
    editor = Editor(dashboard, f"{WEATHER}yaml/")
    assert "Enter a value for token" in editor.html
    editor.fill(**{"secret-token": "tok-123456"}).save()
    Editor(dashboard, "/w/acme/functions/weather/").press("test")
    assert customer_api.last.headers["Authorization"] == "Bearer tok-123456"


@pytest.mark.parametrize(
    ("definition", "says"),
    [("name: x\ntype: nope", "not a type of tool"), ("name: x\nopenapi: {file: shop.yaml}", "cannot be read here")],
)
def test_a_faulty_definition_is_explained_and_kept(dashboard, definition, says):
    editor = Editor(dashboard, f"{TOOLS}~new/yaml/").fill(definition=definition).press("save")
    assert says in editor.html
    assert editor.values["definition"].splitlines() == definition.splitlines()


def test_a_viewer_reads_every_page_and_can_send_nothing(workspace, customer_api):
    make_tool(workspace, function_entry("weather", customer_api.url))
    make_tool(workspace, {"name": "shop", "openapi": {"document": shop_document(customer_api.url)}})
    viewer = client_for(add_member(workspace, "viewer").user)
    for page in ("functions/weather/", "tools/shop/openapi/", "tools/shop/yaml/", "tools/shop/commands/orderStatus/"):
        editor = Editor(viewer, f"/w/acme/{page}")
        assert 'value="save"' not in editor.html
        assert {editor.post(action).status_code for action in ("save", "test", "preview")} == {403}
    assert not customer_api.received


def test_a_conflict_over_one_command_shows_only_what_saving_it_would_overwrite(dashboard, workspace):
    make_shop(workspace, ["orders", "returns"])
    first, second = (Editor(dashboard, "/w/acme/tools/shop/commands/orders/") for _ in range(2))
    first.fill(description="Lists every order.").save()
    second.fill(description="Lists open orders.").press("save")
    assert re.findall(r"<(del|ins) [^>]*>. (.*?)</", second.html) == [
        ("del", "Lists every order."),
        ("ins", "Lists open orders."),
    ]
