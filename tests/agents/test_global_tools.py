import pytest
from django.db import connection

from apps.agents.models import Skill
from apps.core.errors import Refused
from apps.tenants.credentials.secrets import save_secret
from apps.tenants.models import Workspace
from apps.tools.models import Tool, ToolRelease
from tests.support.api_client import ApiClient
from tests.support.building import deploy, make_agent
from tests.support.use_cases import publish_tool, save_skill, set_base_url


@pytest.fixture
def release(tool):
    Tool.unscoped.update(is_global=True)
    return publish_tool(tool=tool, actor=None)


@pytest.fixture
def borrower(other_workspace, release):
    agent = make_agent(other_workspace, release)
    deploy(agent)
    return agent


@pytest.fixture
def ask(ask_weather, other_workspace):
    client = ApiClient(other_workspace)
    return lambda: ask_weather(client=client)["calls"][0]


def test_only_a_global_tools_releases_can_be_pinned_elsewhere_and_never_its_draft(tool, other_workspace):
    stranger, release = make_agent(other_workspace), publish_tool(tool=tool, actor=None)
    with pytest.raises(Refused, match="not global"):
        save_skill(skill=Skill(agent=stranger, release=release), actor=None)
    Tool.unscoped.update(is_global=True)
    with pytest.raises(Refused, match="same workspace"):
        save_skill(skill=Skill(agent=stranger, tool=tool), actor=None)
    assert save_skill(skill=Skill(agent=stranger, release=release), actor=None).version == "1"


def test_each_workspace_calls_it_with_its_own_secret(borrower, other_workspace, ask, customer_api):
    assert "has no value" in ask()["error"]
    save_secret(workspace=other_workspace, name="token", value="globex-token", origins=[customer_api.url], actor=None)
    ask()
    assert [sent.headers["Authorization"] for sent in customer_api.received] == ["Bearer globex-token"]


def test_a_shared_secret_locks_the_endpoint(borrower, ask, customer_api):
    moved = {"agent": borrower, "environment": "production", "skill": "get_weather", "actor": None}
    set_base_url(url=f"{customer_api.url}/admin", **moved)
    Tool.unscoped.update(shares_secrets=True)

    call = ask()

    assert (customer_api.last.path, customer_api.last.headers["Authorization"]) == (
        "/weather",
        "Bearer workspace-token",
    )
    assert "workspace-token" not in str(call)
    with pytest.raises(Refused, match="locked"):
        set_base_url(url=f"{customer_api.url}/other", **moved)


def test_a_pinned_release_outlives_its_owner_and_the_others_go(
    workspace, tool, release, borrower, other_workspace, ask, customer_api
):
    publish_tool(tool=tool, actor=None)
    save_secret(workspace=other_workspace, name="token", value="globex-token", origins=[customer_api.url], actor=None)
    workspace.delete()
    connection.check_constraints()

    assert list(ToolRelease.unscoped.values_list("pk", "sha256")) == [(release.pk, release.sha256)]
    assert ask()["ok"]
    assert deploy(borrower).number == 2


def test_owner_and_borrower_can_be_deleted_together(borrower):
    Workspace.objects.all().delete()
    connection.check_constraints()
    assert not ToolRelease.unscoped.exists()
