import hashlib
from copy import copy

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from apps.agents.drafts.editing import delete_agent
from apps.agents.models import AgentRelease, Deployment, Skill
from apps.agents.releases.publishing import delete_agent_release
from apps.core.database.triggers import drop_triggers
from apps.core.errors import Refused
from apps.tools.editing.drafts import delete_tool
from apps.tools.editing.releases import delete_tool_release
from apps.tools.models import ToolRelease
from tests.support.building import deploy, make_agent
from tests.support.use_cases import publish_agent, publish_tool


@pytest.fixture(params=[ToolRelease, AgentRelease])
def release(request, agent):
    deploy(agent)
    return request.param.unscoped.get()


def run_sql(sql, model):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(sql.format(model._meta.db_table))


def test_a_release_holds_the_hash_of_its_text(release):
    assert release.sha256 == hashlib.sha256(release.content.encode()).hexdigest()


def test_save_is_refused(release):
    release.note = "changed"
    with pytest.raises(Refused, match="cannot be changed"):
        release.save()


@pytest.mark.parametrize("change", [{"content": "{}"}, {"note": "x"}, {"number": 9}, {"workspace": None}])
def test_update_is_refused(release, change):
    with pytest.raises(IntegrityError, match="cannot be changed"):
        type(release).unscoped.update(**change)


def test_raw_sql_is_refused(release):
    with pytest.raises(IntegrityError, match="cannot be changed"):
        run_sql("UPDATE {} SET content = 'x'", release)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has INSERT OR REPLACE")
def test_replacing_the_row_is_refused(release):
    with pytest.raises(IntegrityError, match="cannot be changed"):
        run_sql("INSERT OR REPLACE INTO {0} SELECT * FROM {0}", release)


def test_raw_sql_cannot_delete_a_release_in_use(release):
    with pytest.raises(IntegrityError, match="in use"):
        run_sql("DELETE FROM {}", release)


def test_deleting_a_release_in_use_names_who_uses_it(release):
    delete = delete_tool_release if isinstance(release, ToolRelease) else delete_agent_release
    with pytest.raises(Refused, match=r"in use.*support"):
        delete(release=release, actor=None)


def test_a_tool_in_use_cannot_be_deleted_until_its_agent_is(agent, tool):
    deploy(agent)
    with pytest.raises(Refused, match="in use"):
        delete_tool(tool=tool, actor=None)
    delete_agent(agent=agent, actor=None)
    delete_tool(tool=tool, actor=None)
    assert not ToolRelease.unscoped.exists()


def test_an_unused_release_can_be_deleted_and_its_number_is_not_used_again(tool):
    delete_tool_release(release=publish_tool(tool=tool, actor=None), actor=None)
    assert publish_tool(tool=tool, actor=None).number == 2


def test_a_whole_workspace_can_be_deleted(workspace, agent, ask_weather):
    deploy(agent)
    deploy(agent)
    ask_weather()
    workspace.delete()
    connection.check_constraints()
    assert not (ToolRelease.unscoped.exists() or AgentRelease.unscoped.exists())


def test_the_database_keeps_another_workspaces_draft_and_release_from_a_skill(tool, other_workspace):
    stranger = make_agent(other_workspace)
    for source in ({"tool": tool}, {"release": publish_tool(tool=tool, actor=None)}):
        with pytest.raises(IntegrityError, match="workspace"), transaction.atomic():
            Skill.unscoped.bulk_create([Skill(workspace=other_workspace, agent=stranger, **source)])


def test_the_database_keeps_a_deployment_to_its_own_agent(workspace, agent):
    deploy(agent)
    other = publish_agent(agent=make_agent(workspace, name="other"), actor=None)
    with pytest.raises(IntegrityError, match="own agent"):
        Deployment.unscoped.update(release=other)


@pytest.mark.django_db(transaction=True)
def test_the_guards_are_back_after_a_table_is_rebuilt(agent):
    deploy(agent)
    drop_triggers("default", plan=["a migration"])
    with connection.schema_editor() as editor:
        note = AgentRelease._meta.get_field("note")
        nullable = copy(note)
        nullable.null = True
        editor.alter_field(AgentRelease, note, nullable)
        editor.alter_field(AgentRelease, nullable, note)
    call_command("migrate", verbosity=0)
    with pytest.raises(IntegrityError, match="cannot be changed"):
        AgentRelease.unscoped.update(note="x")
