from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.models import Skill
from tests.dashboard.agents.steps import AGENT, converse
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import publish_tool, save_skill

TABS = ("", "skills/add/", "releases/", "releases/1/", "deployments/", "sessions/")


def test_pages_make_as_many_queries_for_many_rows_as_for_one(dashboard, workspace, agent, model_server):
    def count_queries(session):
        others = ("agents/", "sessions/", f"sessions/{session.pk}/", "insight/")
        counts = {}
        for url in [*(AGENT + tab for tab in TABS), *(f"/w/acme/{page}" for page in others)]:
            with CaptureQueriesContext(connection) as queries:
                assert dashboard.get(url).status_code == 200
            counts[url.replace(str(session.pk), "ID")] = len(queries)
        return counts

    def ask(times):
        model_server.script(*[calls("get_weather", city="Oslo"), says("Mild.")] * times)
        return converse(agent, *["Weather in Oslo?"] * times, environment="production", visitor_id=f"visitor{times}")

    def grow(n):
        tool = make_tool(workspace, function_entry(f"extra{n}", "https://shop.example/"))
        save_skill(skill=Skill(agent=agent, release=publish_tool(tool=tool, actor=None)), actor=None)
        deploy(make_agent(workspace, name=f"agent{n}"))
        deploy(agent)

    deploy(agent)
    # So that there is a release to roll back to in both.
    grow(0)
    few = count_queries(ask(1))
    for n in range(1, 4):
        grow(n)
    assert count_queries(ask(4)) == few
