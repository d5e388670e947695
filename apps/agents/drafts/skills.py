"""Finds a draft's skills, and the tools that could become one."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from apps.agents.models import Agent, Skill
from apps.core.database.versions import hash_spec
from apps.tools.models import Tool
from apps.tools.sharing import list_available_releases, list_available_tools


def list_skills(agent: Agent) -> QuerySet[Skill]:
    """The draft's skills, each with `newer_number`: the tool's newest release, if that is past the pinned one."""
    newer = list_available_releases().filter(tool=OuterRef("release__tool"), number__gt=OuterRef("release__number"))
    skills = agent.skills.select_related("tool", "release").defer("tool__source", "release__content")
    return skills.annotate(newer_number=Subquery(newer.values("number")[:1]))


def list_usable_tools(agent: Agent) -> QuerySet[Any]:
    """Those that are not yet a skill of the agent."""
    skills = agent.skills.filter(Q(tool=OuterRef("pk")) | Q(release__tool=OuterRef("pk")))
    return list_available_tools().filter(~Exists(skills))


def make_skill(agent: Agent, tool: Tool) -> Skill:
    """Pins the newest release, unless the workspace's own draft of the tool has moved on from it."""
    newest = tool.releases.defer("content").first()
    is_own = tool.workspace_id == agent.workspace_id
    if is_own and not (newest and newest.sha256 == hash_spec(tool.read_draft())):
        return Skill(agent=agent, tool=tool)
    return Skill(agent=agent, release=newest)
