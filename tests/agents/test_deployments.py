import random

import pytest

from apps.agents.deployments.environments import point_canary, point_deployment, roll_back
from apps.agents.drafts.editing import remove_skill
from apps.core.concurrency.caches import forget_all
from apps.core.errors import Refused
from tests.support.building import deploy, function_entry, make_tool
from tests.support.model_server import says
from tests.support.use_cases import save_agent, set_base_url, set_deployment_secret, switch_command


def test_an_agent_that_is_not_deployed_says_so(api, agent):
    assert api("POST", "sessions/", {"agent": "support"}, expect=409)["error"]["code"] == "not_deployed"


def test_editing_drafts_changes_nothing_that_a_deployed_bot_sends(
    workspace, agent, tool, ask_weather, customer_api, model_server, start_api
):
    def observe():
        ask_weather()
        sent = customer_api.received.pop()
        return model_server.requests[-2:], sent.method, sent.target, sent.headers.items(), sent.body

    deploy(agent)
    before = observe()
    elsewhere = start_api()
    entry = function_entry("get_weather", f"{elsewhere.url}/v2", method="POST", auth={"bearer": "token"}, town="string")
    make_tool(workspace, entry, tool=tool, secrets={"token": "token-for-elsewhere"})
    save_agent(agent=agent, actor=None, instructions="Speak like a pirate.", constraints=["Be brief"])
    remove_skill(skill=agent.skills.get(), actor=None)
    forget_all()

    assert observe() == before
    assert elsewhere.received == []


def test_moving_a_tool_to_another_host_asks_for_its_secret_again(workspace, tool, start_api):
    entry = function_entry("get_weather", f"{start_api().url}/weather", auth={"bearer": "token"})
    with pytest.raises(Refused, match="Enter it again"):
        make_tool(workspace, entry, tool=tool)


def test_a_new_tools_secret_does_not_replace_another_of_the_same_name(workspace, agent, customer_api, ask_weather):
    deploy(agent)
    make_tool(workspace, function_entry("other", customer_api.url, auth={"bearer": "token"}), secrets={"token": "new"})
    ask_weather()
    assert customer_api.last.headers["Authorization"] == "Bearer workspace-token"


def test_one_release_uses_each_environments_own_url_and_secret(agent, ask_weather, customer_api, start_api):
    staging_api = start_api()
    point_deployment(release=deploy(agent), environment="staging", actor=None)
    set_base_url(agent=agent, environment="staging", skill="get_weather", url=staging_api.url, actor=None)

    assert "not saved for" in ask_weather(environment="staging")["calls"][0]["error"]
    assert staging_api.received == []

    set_deployment_secret(agent=agent, environment="staging", name="token", value="staging-token", actor=None)
    ask_weather(environment="staging")
    ask_weather()
    assert staging_api.last.headers["Authorization"] == "Bearer staging-token"
    assert [sent.headers["Authorization"] for sent in customer_api.received] == ["Bearer workspace-token"]


def test_a_session_stays_on_its_release_through_deploy_and_rollback(api, agent, model_server):
    deploy(agent)
    early = api.start()
    save_agent(agent=agent, actor=None, instructions="Second thoughts.")
    deploy(agent)
    model_server.script(says("Hi."))
    early.send("hello")
    assert "Second thoughts." not in str(model_server.requests)
    assert (early.session["version"], api.start().session["version"]) == ("1", "2")

    roll_back(agent=agent, environment="production", actor=None)
    assert api.start().session["version"] == "1"


def test_a_canary_takes_its_share_of_new_sessions_until_a_deploy_ends_it(api, agent):
    deploy(agent)
    second = deploy(agent, "staging")
    point_canary(release=second, environment="production", percent=25, actor=None)
    random.seed(7)
    assert 15 <= [api.start().session["version"] for _ in range(100)].count("2") <= 35
    assert point_deployment(release=second, environment="production", actor=None).canary_release is None


def test_the_off_switch_acts_at_once_on_open_sessions(api, agent, model_server, ask_weather):
    deploy(agent)
    chat = api.start()
    switch_command(agent=agent, skill="get_weather", command="get_weather", is_on=False, actor=None)
    model_server.script(says("I cannot."))
    chat.send("Weather in Oslo?")
    assert model_server.last_tools == {}

    switch_command(agent=agent, skill="get_weather", command="get_weather", is_on=True, actor=None)
    assert ask_weather(chat)["calls"][0]["ok"]
    assert agent.releases.count() == 1
