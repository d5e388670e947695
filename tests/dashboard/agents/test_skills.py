import pytest

from apps.tools.models import Tool
from tests.dashboard.agents.steps import AGENT, HTMX, make_shop, text_of
from tests.support.building import make_agent
from tests.support.use_cases import publish_tool, save_agent

ADD = f"{AGENT}skills/add/"


@pytest.fixture
def shop(workspace, model_server):
    return make_shop(workspace, ["orders", "returns"])


def post(client, agent, action="", **fields):
    agent.refresh_from_db()
    revisions = {"revision": agent.revision, "opened_at": agent.revision}
    return client.post(f"{AGENT}skills/{agent.skills.get().pk}/{action}", revisions | fields, headers=HTMX)


def test_add_api_function_offers_only_functions_that_are_not_skills_yet(dashboard, workspace, weather, refund, shop):
    make_agent(workspace, refund)
    assert [tool.name for tool in dashboard.get(ADD, {"functions": 1}).context["tools"]] == ["get_weather"]
    assert [tool.name for tool in dashboard.get(ADD, {"q": "SHO"}).context["tools"]] == ["shop"]


def test_a_tool_is_added_as_its_newest_release_unless_its_draft_has_moved_on(dashboard, workspace, weather, shop):
    agent = make_agent(workspace)
    for tool in (weather, shop):
        publish_tool(tool=tool, actor=None)
    make_shop(workspace, ["orders"], tool=shop)
    for tool in (weather, shop):
        dashboard.post(ADD, {"tool": tool.pk})
    assert {skill.name: skill.version for skill in agent.skills.all()} == {"get_weather": "1", "shop": "draft"}


def test_another_workspace_shows_only_the_releases_of_its_global_tools(dashboard, workspace, other_workspace):
    agent, theirs = make_agent(workspace), make_shop(other_workspace, ["orders"])
    publish_tool(tool=theirs, actor=None)
    assert dashboard.post(ADD, {"tool": theirs.pk}).status_code == 404
    Tool.unscoped.update(is_global=True, name="private_name", description="Private plans")
    assert "shop Global" in text_of(page := dashboard.get(ADD))
    assert "private" not in page.text.lower()
    assert "private" not in dashboard.post(ADD, {"tool": theirs.pk}).text.lower()
    assert "version" in post(dashboard, agent, version="draft", scope="all", save="yes").context["form"].errors


def test_choosing_commands_audience_and_fixed_only_arguments(dashboard, workspace, shop):
    agent = make_agent(workspace, shop)
    publish_tool(tool=shop, actor=None)
    choices = {"command": ["orders"], "fixed_only": ["orders/customer", "returns/page"], "audience": "signed"}
    page = post(dashboard, agent, version="1", scope="chosen", save="yes", **choices)
    skill = agent.skills.get()
    assert (skill.version, skill.commands, skill.fixed_only) == ("1", ["orders"], {"orders": ["customer"]})
    assert "1 command · For signed-in visitors" in text_of(page)


def test_choosing_no_command_is_refused(dashboard, workspace, shop):
    page = post(dashboard, make_agent(workspace, shop), version="draft", scope="chosen", save="yes")
    assert "Choose at least one command" in page.text


def test_a_newer_release_is_one_click_away(dashboard, workspace, shop):
    agent = make_agent(workspace, publish_tool(tool=shop, actor=None))
    publish_tool(tool=shop, actor=None)
    assert "Update to release 2" in dashboard.get(AGENT).text
    assert "Update to" not in post(dashboard, agent, "update/", number=2).text
    assert agent.skills.get().version == "2"


def test_an_update_that_loses_a_chosen_command_says_so(dashboard, workspace, shop):
    agent = make_agent(workspace, publish_tool(tool=shop, actor=None))
    agent.skills.update(commands=["returns"])
    publish_tool(tool=make_shop(workspace, ["orders"], tool=shop), actor=None)
    assert "names returns, which its tool lacks" in post(dashboard, agent, "update/", number=2).text
    assert "saving drops them: returns" in post(dashboard, agent, version="2", scope="chosen", command="returns").text
    assert agent.skills.get().version == "1"


def test_a_conflict_in_the_dialog_keeps_the_choices_and_then_saves(dashboard, workspace, shop):
    agent = make_agent(workspace, shop)
    fields = {"version": "draft", "scope": "chosen", "command": "orders", "save": "yes"}
    page = post(dashboard, agent, opened_at=1, **fields)
    assert "Someone else changed" in page.text
    assert 'value="orders" checked' in page.text
    post(dashboard, agent, opened_at=page.context["opened_at"], **fields)
    assert agent.skills.get().commands == ["orders"]


def test_changing_a_skill_does_not_hide_another_persons_edit(dashboard, workspace, shop, weather):
    agent = make_agent(workspace)
    assert 'id="id_revision"' in dashboard.post(ADD, {"tool": shop.pk, "revision": agent.revision}).text
    seen = agent.revision + 1
    save_agent(agent=agent, actor=None, instructions="Theirs.")
    assert 'id="id_revision"' not in dashboard.post(ADD, {"tool": weather.pk, "revision": seen}).text


def test_removing_a_skill(dashboard, workspace, shop):
    agent = make_agent(workspace, shop)
    assert post(dashboard, agent, "remove/", revision=1).status_code == 409
    assert "With no skills" in post(dashboard, agent, "remove/").text
