"""Random edits, publishes, deploys and deletions in two workspaces, against the rules that must always hold."""

from contextlib import suppress
from itertools import count

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from apps.agents.deployments.environments import point_canary, point_deployment, roll_back
from apps.agents.drafts.editing import delete_agent, remove_skill
from apps.agents.models import Agent, AgentRelease, Deployment, Pin, Skill
from apps.agents.releases.publishing import delete_agent_release
from apps.core.database.versions import hash_content
from apps.core.errors import Refused
from apps.sessions.models import Channel, Session
from apps.tenants.models import Workspace
from apps.tools.editing.drafts import delete_tool
from apps.tools.editing.releases import delete_tool_release
from apps.tools.models import Tool, ToolRelease
from apps.tools.specs import Command
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.use_cases import (
    publish_agent,
    publish_agent_with_tools,
    publish_tool,
    read_draft,
    save_agent,
    save_command,
    save_skill,
    start_session,
)

picks = st.integers(0, 11)
environments = st.sampled_from(["staging", "production"])


def pick(model, index):
    rows = list(model._base_manager.order_by("pk"))
    return rows[index % len(rows)] if rows else None


class Releases(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.names = (f"n{number}" for number in count())
        self.published = {}
        self.numbers_given = set()
        self.session_releases = {}
        for _ in range(2):
            self.add_workspace()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def add_workspace(self):
        workspace = Workspace.objects.create(name=next(self.names))
        tool = make_tool(workspace, function_entry(next(self.names), "https://api.example/a"))
        deploy(make_agent(workspace, tool, name=next(self.names)))

    @rule(index=picks)
    def add_command(self, index):
        if tool := pick(Tool, index):
            save_command(tool=tool, command=Command(next(self.names), method="GET"), actor=None)

    @rule(index=picks, is_stale=st.booleans())
    def edit_agent(self, index, is_stale):
        if agent := pick(Agent, index):
            text = next(self.names)
            with suppress(Refused):
                save_agent(agent=agent, actor=None, revision=agent.revision - is_stale, instructions=text)
            assert (Agent.unscoped.get(pk=agent.pk).instructions == text) != is_stale

    @rule(index=picks, is_global=st.booleans())
    def mark_global(self, index, is_global):
        if tool := pick(Tool, index):
            Tool.unscoped.filter(pk=tool.pk).update(is_global=is_global)

    @rule(index=picks)
    def publish_a_tool(self, index):
        if tool := pick(Tool, index):
            assert publish_tool(tool=tool, actor=None).spec == read_draft(tool)

    @rule(index=picks, other=picks, model=st.sampled_from([Tool, ToolRelease]))
    def give_skill(self, index, other, model):
        agent, source = pick(Agent, index), pick(model, other)
        if not (agent and source):
            return
        skill = Skill(agent=agent, **{"tool" if model is Tool else "release": source})
        is_allowed = bool(source.workspace_id == agent.workspace_id and (model is Tool or source.tool)) or bool(
            model is ToolRelease and source.tool and source.tool.is_global
        )
        for namesake in [old for old in agent.skills.all() if old.name == source.name]:
            remove_skill(skill=namesake, actor=None)
        with suppress(Refused):
            save_skill(skill=skill, actor=None)
        assert any(each.name == source.name for each in agent.skills.all()) == is_allowed

    @rule(index=picks, with_tools=st.booleans())
    def publish_an_agent(self, index, with_tools):
        if not (agent := pick(Agent, index)):
            return
        if agent.skills.filter(release=None).exists() and not with_tools:
            with pytest.raises(Refused, match="draft tool"):
                publish_agent(agent=agent, actor=None)
        else:
            assert publish_agent_with_tools(agent=agent, actor=None).spec == read_draft(agent)

    @rule(index=picks, environment=environments, percent=st.sampled_from([50, 100]))
    def point(self, index, environment, percent):
        if release := pick(AgentRelease, index):
            if percent == 100:
                assert point_deployment(release=release, environment=environment, actor=None).release == release
            else:
                with suppress(Refused):
                    point_canary(release=release, environment=environment, percent=percent, actor=None)

    @rule(index=picks)
    def go_back(self, index):
        if (before := pick(Deployment, index)) and before.previous_release:
            after = roll_back(agent=before.agent, environment=before.environment, actor=None)
            assert (after.release, after.canary_release) == (before.previous_release, None)

    @rule(index=picks)
    def open_session(self, index):
        if (place := pick(Deployment, index)) and place.release:
            session = start_session(
                agent=place.agent, environment=place.environment, channel=Channel.API, audience="server"
            )
            assert session.release in (place.release, place.canary_release)
            self.session_releases[session.pk] = session.release_id

    @rule(index=picks, model=st.sampled_from([ToolRelease, AgentRelease]))
    def tamper(self, index, model):
        if release := pick(model, index):
            with pytest.raises(IntegrityError), transaction.atomic():
                model.unscoped.filter(pk=release.pk).update(content="{}")

    @rule(index=picks, kind=st.sampled_from(["tool", "agent", "tool release", "agent release"]))
    def delete(self, index, kind):
        model, delete, argument = {
            "tool": (Tool, delete_tool, "tool"),
            "agent": (Agent, delete_agent, "agent"),
            "tool release": (ToolRelease, delete_tool_release, "release"),
            "agent release": (AgentRelease, delete_agent_release, "release"),
        }[kind]
        if row := pick(model, index):
            with suppress(Refused):
                delete(**{argument: row}, actor=None)

    @rule(index=picks)
    def replace_workspace(self, index):
        pick(Workspace, index).delete()
        self.add_workspace()

    @invariant()
    def releases_keep_their_content_and_numbers_are_given_once(self):
        for model in (ToolRelease, AgentRelease):
            for pk, name, number, content, sha256 in model.unscoped.values_list(
                "pk", "name", "number", "content", "sha256"
            ):
                assert sha256 == hash_content(content)
                if (model, pk) not in self.published:
                    assert (name, number) not in self.numbers_given
                    self.numbers_given.add((name, number))
                assert self.published.setdefault((model, pk), (number, content)) == (number, content)

    @invariant()
    def agent_releases_hold_only_tool_releases_that_still_exist(self):
        pins = list(Pin.unscoped.values_list("agent_release", "release__sha256"))
        for release in AgentRelease.unscoped.all():
            assert {skill.sha256 for skill in release.spec.skills} == {sha for pk, sha in pins if pk == release.pk}

    @invariant()
    def nothing_points_at_what_is_gone_and_sessions_stay_put(self):
        connection.check_constraints(table_names=[model._meta.db_table for model in (Skill, Pin, Deployment, Session)])
        assert dict(Session.unscoped.values_list("pk", "release")).items() <= self.session_releases.items()


def test_the_rules_hold_whatever_people_do(db):
    run_state_machine_as_test(Releases, settings=settings(max_examples=15, stateful_step_count=40))
