from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from msgspec.structs import replace

from apps.agents.models import Agent, Skill
from apps.core.errors import Refused
from apps.tools.models import Tool
from apps.tools.specs import Command, ToolSpec
from tests.support.building import deploy, make_agent
from tests.support.model_server import calls, says
from tests.support.use_cases import (
    list_skills,
    publish_agent,
    publish_agent_with_tools,
    publish_tool,
    read_draft,
    save_agent,
    save_command,
    save_skill,
    save_tool,
)


def at_once(work, times=4):
    def run(index):
        try:
            return work(index)
        except Refused as refusal:
            return refusal.code
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(run, range(times)))


def make_shop(workspace, name, url, *commands):
    spec = ToolSpec(
        name, "api_call", base_url=url, commands=tuple(Command(c, method="GET", path=f"/{c}") for c in commands)
    )
    return save_tool(tool=Tool(workspace=workspace), spec=spec, actor=None)


def test_an_agent_with_a_draft_tool_is_not_published_and_the_skill_is_named(agent):
    with pytest.raises(Refused, match="get_weather") as refused:
        publish_agent(agent=agent, actor=None)
    assert refused.value.details == {"skills": ["get_weather"]}
    assert not agent.releases.exists()


def test_publishing_with_tools_pins_them_in_one_step(agent, tool):
    release = publish_agent_with_tools(agent=agent, actor=None, note="First")
    assert (release.number, release.note) == (1, "First")
    assert agent.skills.get().release == tool.releases.get() == release.pins.get().release


def test_a_skill_says_when_its_tool_has_a_newer_release(agent, tool):
    deploy(agent)
    assert list_skills(agent).get().newer_number is None
    publish_tool(tool=tool, actor=None)
    publish_tool(tool=tool, actor=None)
    assert list_skills(agent).get().newer_number == 3


def test_a_skill_offers_only_its_chosen_commands_that_are_on(api, workspace, customer_api, model_server):
    shop = make_shop(workspace, "shop", customer_api.url, "hours", "stock", "prices")
    save_command(tool=shop, name="prices", command=Command("prices", method="GET", enabled=False), actor=None)
    agent = make_agent(workspace)
    with pytest.raises(Refused, match="prices"):
        save_skill(skill=Skill(agent=agent, tool=shop, commands=["prices"]), actor=None)
    save_skill(skill=Skill(agent=agent, tool=shop, commands=["stock"]), actor=None)
    deploy(agent)
    model_server.script(says("Hi."))
    api.start().send("hello")
    assert list(model_server.last_tools) == ["stock"]


def test_commands_that_share_a_name_stay_distinct(api, workspace, start_api, model_server):
    east, west = start_api(), start_api()
    shops = (
        make_shop(workspace, "east", east.url, "hours", "west_hours"),
        make_shop(workspace, "west", west.url, "hours"),
    )
    deploy(make_agent(workspace, *shops))
    model_server.script(calls("west_hours_2"), says("Nine to five."))
    api.start().send("When is the west shop open?")
    assert sorted(model_server.last_tools) == ["east_hours", "west_hours", "west_hours_2"]
    assert (east.received, west.last.path) == ([], "/hours")


def test_a_tool_is_a_skill_only_once(agent, tool):
    with pytest.raises(Refused, match="already has a skill"):
        save_skill(skill=Skill(agent=agent, release=publish_tool(tool=tool, actor=None)), actor=None)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["tool", "agent"])
def test_people_publishing_at_once_get_different_numbers(workspace, tool, kind):
    agent = make_agent(workspace)

    def publish(index):
        if kind == "tool":
            return publish_tool(tool=Tool.unscoped.get(), actor=None).number
        return publish_agent(agent=Agent.unscoped.get(pk=agent.pk), actor=None).number

    assert sorted(at_once(publish)) == [1, 2, 3, 4]


@pytest.mark.django_db(transaction=True)
def test_of_people_editing_one_draft_at_once_only_one_wins(agent, tool):
    spec = read_draft(tool)

    def edit_agent(index):
        fields = {"instructions": f"Edit {index}", "revision": agent.revision}
        return save_agent(agent=Agent.unscoped.get(), actor=None, **fields).instructions

    def edit_tool(index):
        edited = replace(spec, description=f"Edit {index}")
        return save_tool(tool=Tool.unscoped.get(), spec=edited, actor=None, revision=tool.revision).description

    assert sorted(at_once(edit_agent)) == [Agent.unscoped.get().instructions, *["edit_conflict"] * 3]
    assert sorted(at_once(edit_tool)) == [Tool.unscoped.get().description, *["edit_conflict"] * 3]
