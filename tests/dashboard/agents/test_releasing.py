import pytest

from apps.tenants.models import AuditEvent
from tests.dashboard.agents.steps import AGENT, add_weather_check, converse, draft_fields, make_shop, text_of
from tests.support.building import deploy, make_agent
from tests.support.members import add_member, client_for
from tests.support.model_server import calls, fails, says
from tests.support.use_cases import save_agent

DEPLOY = f"{AGENT}deployments/deploy/"


def live(agent, environment="production"):
    deployment = agent.deployments.get(environment=environment)
    return tuple(release and release.number for release in (deployment.release, deployment.canary_release))


@pytest.fixture
def two_releases(agent):
    """Release 1 is in production, and release 2 in staging."""
    deploy(agent)
    deploy(save_agent(agent=agent, actor=None, instructions="You help customers.\nBe brief."), "staging")


def test_a_publish_with_draft_skills_is_rejected_and_names_them(dashboard, agent):
    page = dashboard.post(f"{AGENT}publish/", draft_fields(agent, note="First"))
    assert "use a draft tool: get_weather, refund" in page.context["form"].non_field_errors()[0]
    assert "Publish tools, pin them and publish" in page.text
    assert not agent.releases.exists()


def test_one_step_publishes_the_tools_and_the_agent_and_deploys(dashboard, agent):
    fields = draft_fields(agent, note="First", with_tools="", environment="production")
    assert "Release 1 is live in production" in dashboard.post(f"{AGENT}publish/", fields, follow=True).text
    assert [skill.version for skill in agent.skills.all()] == ["1", "1"]
    assert agent.releases.get().note == "First"


def test_nobody_publishes_changes_that_they_have_not_seen(dashboard, agent):
    fields = draft_fields(agent, note="My note", with_tools="")
    save_agent(agent=agent, actor=None, instructions="Theirs.")
    page = dashboard.post(f"{AGENT}publish/", fields)
    assert "Someone changed support" in page.text
    assert "My note" in page.text
    assert not agent.releases.exists()


def test_any_two_versions_are_compared_line_by_line(dashboard, two_releases):
    compare = f"{AGENT}releases/compare/"
    assert "instructions You help customers. + Be brief." in text_of(dashboard.get(compare, {"old": 1, "new": 2}))
    assert "<del" in dashboard.get(compare, {"old": "draft", "new": 1}).text
    assert "No differences" in dashboard.get(compare).text
    assert dashboard.get(compare, {"old": 9}).status_code == 404


def test_a_diff_shows_a_changed_sentence_and_a_new_skill_in_brief(dashboard, workspace, refund, model_server):
    agent = make_agent(workspace, instructions="Stay calm. " * 500 + "Say hello.")
    deploy(agent)
    save_agent(agent=agent, actor=None, instructions="Stay calm. " * 500 + "Say hi.")
    agent.skills.create(tool=refund)
    text = text_of(dashboard.get(f"{AGENT}releases/compare/"))
    assert "Say hello. + Say hi." in text
    assert text.count("Stay calm.") == 2
    assert "+ audience: anonymous + command: refund" in text


def test_a_huge_diff_is_capped(dashboard, workspace, model_server):
    shop = make_shop(workspace, ["orders"])
    agent = make_agent(workspace, shop, instructions="\n".join(f"old {n}" for n in range(5_000)))
    deploy(agent)
    agent.skills.update(release=None, tool=make_shop(workspace, [f"read{n}" for n in range(150)], tool=shop))
    save_agent(agent=agent, actor=None, instructions="\n".join(f"new {n}" for n in range(5_000)))
    text = text_of(dashboard.get(f"{AGENT}releases/compare/"))
    assert "More lines are not shown" in text
    assert "And 52 more changes" in text


def test_a_release_in_use_is_not_deleted(dashboard, agent, two_releases):
    assert "is in use" in dashboard.post(f"{AGENT}releases/1/delete/").text


def test_a_rollback_sent_twice_happens_once(dashboard, agent, two_releases):
    dashboard.post(DEPLOY, {"release": 2, "environment": "production"})
    statuses = [dashboard.post(f"{AGENT}deployments/production/roll-back/", {"release": 1}).status_code for _ in "12"]
    assert (statuses, live(agent)) == ([302, 409], (1, None))


def test_the_gate_leads_through_running_the_checks(dashboard, agent, two_releases, model_server, run_jobs):
    add_weather_check(agent)
    wanted = {"release": 2, "environment": "production", "percent": 10}
    assert "Not run on this release: Weather" in dashboard.post(DEPLOY, wanted, follow=True).text
    assert "0 of 1 done" in dashboard.post(DEPLOY, wanted | {"run_checks": ""}, follow=True).text
    model_server.script(calls("get_weather", city="Oslo"), says("3 degrees."))
    run_jobs()
    assert "Its checks have passed" in dashboard.get(DEPLOY, wanted).text
    assert live(agent) == (1, None)
    dashboard.post(DEPLOY, wanted)
    assert live(agent) == (1, 2)


def test_only_an_owner_overrides_the_gate(dashboard, workspace, agent, two_releases):
    add_weather_check(agent)
    wanted = {"release": 2, "environment": "production", "override": ""}
    editor = client_for(add_member(workspace, "editor").user)
    assert "Override and deploy" not in editor.get(DEPLOY, wanted).text
    assert editor.post(DEPLOY, wanted).status_code == 403
    dashboard.post(DEPLOY, wanted)
    assert live(agent) == (2, None)
    assert AuditEvent.unscoped.filter(action="checks.overridden").count() == 1


def test_a_canary_is_compared_over_the_sessions_since_it_began(dashboard, agent, two_releases, model_server):
    model_server.script(says("Before."), says("One."), says("Two."), fails())
    converse(agent, "Hi", environment="production")
    dashboard.post(DEPLOY, {"release": 2, "environment": "production", "percent": 50})
    for number, messages in ((1, ["Hi", "Again"]), (2, ["Hi"])):
        session = converse(agent, *messages, environment="production")
        agent.sessions.filter(pk=session.pk).update(release=agent.releases.get(number=number))
    text = text_of(dashboard.get(f"{AGENT}deployments/"))
    assert "Sessions 1 1 Turns 2 1 Failed turns 0 (0%) 1 (100%)" in text
    assert "Tokens a turn 110 0" in text
    dashboard.post(f"{AGENT}deployments/production/stop-canary/")
    assert live(agent) == (1, None)


def test_an_environment_has_its_own_url_and_a_write_only_secret(dashboard, agent, model_server, start_api):
    deploy(agent, "staging")
    test_api, url = start_api(), f"{AGENT}deployments/staging/"
    page = dashboard.post(url, {"url-get_weather": test_api.url, "secret-token": "staging-token"}, follow=True)
    assert "staging-token" not in page.text
    model_server.script(calls("get_weather", city="Oslo"), says("Fine."))
    converse(agent, "Weather in Oslo?", environment="staging")
    assert test_api.last.headers["Authorization"] == "Bearer staging-token"
    assert "live in staging" in dashboard.post(f"{url}secrets/token/remove/").text
    dashboard.post(url, {"url-get_weather": ""})
    dashboard.post(f"{url}secrets/token/remove/")
    assert not agent.deployments.get().secrets.exists()


def test_a_bad_url_saves_nothing_and_echoes_no_secret(dashboard, agent):
    page = dashboard.post(f"{AGENT}deployments/staging/", {"url-refund": "nonsense", "secret-token": "typed-token"})
    assert list(page.context["form"].errors) == ["url-refund"]
    assert "typed-token" not in page.text
    assert not agent.deployments.exists()


def test_the_off_switch_acts_without_a_release(dashboard, agent, model_server):
    deploy(agent)
    page = dashboard.post(f"{AGENT}deployments/switches/", {"switch": "refund/refund"})
    assert "refund/refund Off Switch on get_weather/get_weather On" in text_of(page)
    model_server.script(says("I cannot."))
    converse(agent, "Refund order 1", environment="production")
    assert list(model_server.last_tools) == ["get_weather"]
