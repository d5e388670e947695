import json

from apps.agents.models import Agent, Deployment
from apps.checks.models import Check, CheckRun
from apps.inference.models import HostedModel
from tests.checks.conftest import add_check
from tests.support.building import deploy, function_entry, make_tool
from tests.support.model_server import says
from tests.support.use_cases import publish_agent_with_tools, publish_tool, save_agent


def test_an_agent_is_made_given_a_skill_and_published(open_form, workspace, tool, audited):
    open_form(Agent, "add").save(workspace=workspace.pk, name="support", instructions="Be\r\nbrief.")
    agent = Agent.unscoped.get()
    fixed = json.dumps({"x-tool-parameters": {"api_call:weather": {"city": "Paris"}}})
    open_form(agent).add_row("skills", tool=tool.pk).save(targets="One\r\nTwo", metadata=fixed)
    open_form(agent, "publish").refuse("These skills of support use a draft tool: weather").save(with_tools="on")
    spec = agent.releases.get().spec
    assert (spec.instructions, spec.targets, spec.skills[0].name) == ("Be\nbrief.", ("One", "Two"), "weather")
    assert audited()[0] == "agent.created"
    assert audited()[-1] == "agent.published"
    open_form(agent).refuse("api_call:weather", skills__0__DELETE="on").save(metadata="")
    assert not agent.skills.exists()


def test_skills_keep_to_the_rules(open_form, agent, tool, other_workspace, audited):
    foreign = make_tool(other_workspace, function_entry("theirs", "https://api.example/"))
    for message, skill in [
        ("only of an agent in the same workspace", {"tool": foreign.pk}),
        ("its tool is not global", {"release": publish_tool(tool=foreign, actor=None).pk}),
        ("already has a skill named weather", {"tool": tool.pk}),
        ("either a tool release or a tool's draft", {"audience": "signed"}),
    ]:
        form = open_form(agent).add_row("skills", **skill).refuse(message, instructions="Typed")
        assert form.values["instructions"] == "Typed"
    open_form(agent).refuse("which its tool lacks", skills__0__commands='["missing"]')
    assert (agent.skills.count(), audited()) == (1, [])


def test_a_conflicting_edit_is_shown_and_can_then_be_saved(open_form, agent):
    form = open_form(agent)
    save_agent(agent=agent, actor=None, instructions="Theirs")
    form.refuse("Someone else changed support", instructions="Mine")
    assert Agent.unscoped.get().instructions == "Theirs"
    form.save()
    assert Agent.unscoped.get().instructions == "Mine"


def test_a_command_is_switched_off(open_form, agent):
    open_form(agent, "switch").refuse("No version of support has", skill="weather", command="x").save(command="weather")
    assert Agent.unscoped.get().switched_off == ["weather/weather"]


def test_deploys_go_through_the_gate_and_roll_back(open_form, agent, audited):
    first, second = (publish_agent_with_tools(agent=agent, actor=None) for _ in range(2))
    open_form(Deployment, "add").save(agent=agent.pk, environment="production")
    deployment = agent.deployments.get()
    open_form(deployment, "deploy").save(release=first.pk)
    open_form(deployment, "go_back").refuse("has no earlier release")
    add_check(agent, {"name": "greets", "turns": [{"message": "Hello"}]})
    form = open_form(deployment, "deploy").refuse("These checks have not run", release=second.pk, percent="10")
    form.save(override="on")
    assert (agent.deployments.get().release, agent.deployments.get().canary_release) == (first, second)
    open_form(deployment, "end_canary").save()
    open_form(deployment, "deploy").refuse("have not run", release=second.pk).save(override="on")
    assert agent.deployments.get().release == second
    open_form(deployment, "go_back").save()
    assert agent.deployments.get().release == first
    assert audited().count("checks.overridden") == 2
    assert audited()[-1] == "deployment.rolled_back"


def test_a_deployment_gets_its_own_url_and_secret(open_form, delete, agent):
    deploy(agent)
    deployment = agent.deployments.get()
    open_form(deployment, "endpoints").save(url__weather="https://live.example", secret__shop="live-token")
    secret = deployment.secrets.get()
    assert (secret.open().value, secret.origins) == ("live-token", ["https://live.example"])
    assert "live in production" in delete(secret)
    open_form(deployment, "endpoints").save(url__weather="")
    delete(secret)
    assert not deployment.secrets.exists()


def test_a_deployed_release_stays_until_its_agent_goes(delete, agent, audited):
    release = deploy(agent)
    assert "support in production (acme)" in delete(release)
    delete(agent)
    assert (Agent.unscoped.count(), audited()) == (0, ["agent.deleted"])


def test_a_check_is_written_and_run(open_form, agent, model_server, run_jobs, audited):
    open_form(CheckRun, "add").refuse("support has no checks", agent=agent.pk)
    form = open_form(Check, "add").refuse("turns", agent=agent.pk, name="greets", content='{"turns": 3}')
    form.save(content=json.dumps({"turns": [{"message": "Hello", "answer_contains": ["Hi"]}]}))
    model_server.script(says("Hi there."))
    open_form(CheckRun, "add").save(agent=agent.pk)
    run_jobs()
    assert agent.check_runs.get().status == "passed"
    assert audited() == ["check.created", "checks.run_by_operator"]


def test_a_hosted_model_keeps_its_key_to_its_host_and_stays_while_used(open_form, delete, agent, workspace):
    fields = {"name": "big", "base_url": "https://models.example/v1", "model_id": "big-1"}
    open_form(HostedModel, "add").save(workspace=workspace.pk, key="model-key", **fields)
    open_form(HostedModel, "add").refuse("There is already a model named big", workspace=workspace.pk, **fields)
    hosted = HostedModel.unscoped.get()
    open_form(hosted).refuse("Enter the key again", base_url="https://other.example/v1")
    assert "is in use" in delete(hosted.secret)
    open_form(agent).save(model="big")
    assert "big is in use, so it cannot be deleted: support" in delete(hosted)
    assert HostedModel.unscoped.get().secret.open().value == "model-key"
