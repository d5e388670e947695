from dataclasses import astuple

import pytest

from apps.agents.deployments.environments import roll_back
from apps.checks.editing import delete_check, read_check
from apps.checks.gate import gate_statuses
from apps.checks.runs import execute_run
from apps.core.errors import Refused
from apps.tenants.models import AuditEvent, User
from apps.tenants.scoping import in_workspace
from tests.checks.conftest import add_check, order_check
from tests.support.building import deploy
from tests.support.model_server import calls, fails, says
from tests.support.use_cases import (
    create_run,
    deploy_release,
    gate_status,
    publish_agent_with_tools,
    save_agent,
    save_check,
    start_canary,
)

PASS = (calls("orderStatus", id="42"), says("It has shipped."))
FAIL = (says("No idea."),)


@pytest.fixture
def check(agent):
    return add_check(agent, order_check())


@pytest.fixture
def run(agent, model_server):
    def run(script, version="draft"):
        model_server.script(*script)
        with in_workspace(agent.workspace_id):
            execute_run(create_run(agent=agent, version=version, actor=None).pk)

    return run


def publish(agent, **fields):
    return publish_agent_with_tools(agent=save_agent(agent=agent, actor=None, **fields), actor=None)


def refusal_code(release, **options):
    try:
        deploy_release(**{"release": release, "environment": "production", "actor": None} | options)
    except Refused as refusal:
        return refusal.code


def test_an_agent_without_checks_deploys(agent):
    assert refusal_code(publish(agent)) is None


def test_production_waits_for_checks_and_staging_does_not(agent, check, run):
    release = publish(agent)
    assert refusal_code(release, environment="staging") is None
    assert refusal_code(release) == "checks_not_run"
    run(PASS, "1")
    assert refusal_code(release) is None


def test_the_last_verdict_counts_and_an_outage_is_none(agent, check, run):
    release = publish(agent)
    run(PASS)
    run(FAIL)
    run([fails(400)])
    with pytest.raises(Refused, match='support release 1 fails these checks: "order"'):
        deploy_release(release=release, environment="production", actor=None)
    run(PASS)
    assert refusal_code(release) is None


def test_a_run_on_the_draft_counts_for_releases_of_that_content_alone(agent, check, run):
    run(PASS)
    same, again, other = publish(agent), publish(agent), publish(agent, instructions="Be rude.")
    assert [refusal_code(release) for release in (same, again, other)] == [None, None, "checks_not_run"]


def test_an_edited_check_has_to_run_again_and_a_renamed_one_does_not(agent, check, run):
    run(PASS)
    release = publish(agent)
    save_check(check=check, spec=read_check(order_check("renamed")), actor=None)
    assert astuple(gate_status(release)) == (["renamed"], [], [])
    save_check(check=check, spec=read_check(order_check("renamed", answer_contains=["lost"])), actor=None)
    assert astuple(gate_status(release)) == ([], [], ["renamed"])


def test_a_canary_is_gated_and_a_rollback_is_not(agent, check, run):
    first = deploy(agent)
    second = publish(agent, instructions="Be brief.")
    with pytest.raises(Refused, match="have not run"):
        start_canary(release=second, environment="production", percent=10, actor=None)
    run(PASS)
    assert start_canary(release=second, environment="production", percent=10, actor=None).canary_release == second
    deploy_release(release=second, environment="production", actor=None)
    assert roll_back(agent=agent, environment="production", actor=None).release == first


def test_only_an_owner_overrides_and_that_is_audited(workspace, owner, agent, check, run):
    run(FAIL)
    release, editor = publish(agent), User.objects.create_user("editor@acme.example")
    workspace.memberships.create(user=editor, role="editor")
    assert refusal_code(release, actor=owner) == "checks_failing"
    assert refusal_code(release, actor=editor, override=True) == "owner_only"
    assert refusal_code(release, actor=owner, override=True) is None
    event = AuditEvent.unscoped.get(action="checks.overridden")
    assert (event.actor, event.details["failing"]) == (owner.email, ["order"])


def test_the_audit_log_shows_a_failing_check_being_changed_or_deleted(workspace, owner, agent, check, run):
    run(FAIL)
    save_check(check=check, spec=read_check(order_check("renamed")), actor=owner)
    save_check(check=check, spec=read_check(order_check(answer_contains=[])), actor=owner)
    run(FAIL, publish(agent).version)
    with in_workspace(workspace):
        delete_check(check=check, actor=owner)
    events = AuditEvent.unscoped.filter(action__startswith="check.", actor=owner.email).order_by("pk")
    assert list(events.values_list("action", "details")) == [
        ("check.edited", {}),
        ("check.edited", {"last_verdict": "failed on the draft"}),
        ("check.deleted", {"last_verdict": "failed on release 1"}),
    ]


def test_many_releases_take_two_queries(agent, check, run, django_assert_num_queries):
    run(PASS)
    releases = [publish(agent), *(publish(agent, instructions=str(number)) for number in range(3))]
    with in_workspace(agent.workspace_id), django_assert_num_queries(2):
        statuses = gate_statuses(agent.pk, [release.sha256 for release in releases])
    assert [statuses[release.sha256].is_open for release in releases] == [True, False, False, False]


def test_the_api_says_what_holds_a_release(api, agent, check):
    publish(agent)
    verdicts = {"is_open": False, "passed": [], "failing": [], "not_run": ["order"]}
    assert api("GET", "agents/support/checks/releases/1/") == verdicts
