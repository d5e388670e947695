from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.models import Embed
from tests.dashboard.agents.steps import AGENT, converse, text_of
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.members import add_member, client_for
from tests.support.model_server import fails, says
from tests.support.use_cases import publish_agent_with_tools, save_embed

HOME = "/w/acme/"


def add_function(workspace, name="stock"):
    return make_tool(workspace, function_entry(name, "https://shop.example/") | {"examples": ["Any tents?"]})


def test_the_checklist_follows_the_workspace_and_links_to_each_next_step(
    dashboard, workspace, other_workspace, model_server
):
    def next_url():
        step = dashboard.get(HOME).context["next_step"]
        return step and next(iter(step.actions.values()))

    deploy(make_agent(other_workspace, add_function(other_workspace)))
    assert next_url() == "/w/acme/functions/~new/"
    add_function(workspace)
    assert next_url() == "/w/acme/tools/stock/new-agent/"
    assert dashboard.post(next_url(), {"name": "support"}).url == next_url() == f"{AGENT}?ask=Any+tents%3F"
    assert ">Any tents?</textarea>" in dashboard.get(next_url()).text

    agent = workspace.agent_set.get()
    make_agent(workspace, name="newer")
    model_server.script(says("Hello."))
    converse(agent, "Hi")
    assert next_url() == f"{AGENT}publish/"
    publish_agent_with_tools(agent=agent, actor=None)
    assert next_url() == f"{AGENT}deployments/"
    agent.instructions = "Be brief."
    agent.save()
    deploy(agent)
    embed = save_embed(embed=Embed(agent=agent, environment="production"), actor=None)
    assert next_url() == f"{AGENT}embed/"
    save_embed(embed=embed, actor=None, origins=["https://shop.example"])
    assert next_url() is None


def test_an_agent_in_use_over_the_api_ends_the_checklist_and_shows_its_figures(dashboard, workspace, model_server):
    deploy(agent := make_agent(workspace))
    model_server.script(says("Hello."), fails(400))
    converse(agent, "Hi", "Break", environment="production")
    text = text_of(dashboard.get(HOME))
    assert "Your first bot" not in text
    assert "support Release 1 in production 2 1 (50%)" in text


def test_a_viewer_sees_the_steps_and_cannot_take_them(workspace):
    add_function(workspace)
    viewer = client_for(add_member(workspace, "viewer").user)
    page = viewer.get(HOME).text
    assert "1 of 5 done" in page
    for url in ("/w/acme/tools/stock/new-agent/", "/w/acme/templates/weather/"):
        assert url not in page
        assert viewer.post(url).status_code == 403


def test_home_makes_as_many_queries_for_many_agents_as_for_one(dashboard, workspace, model_server):
    def add_and_count(names):
        for name in names:
            deploy(agent := make_agent(workspace, add_function(workspace, name), name=name))
            model_server.script(says("Hello."))
            converse(agent, "Hi")
        with CaptureQueriesContext(connection) as queries:
            assert names[0] in dashboard.get(HOME).text
        return len(queries)

    assert add_and_count(["first"]) == add_and_count(["second", "third", "fourth"])
