import json
from functools import cached_property

import msgspec
from django.db import models

from apps.agents.models.drafts import Agent
from apps.agents.specs import AgentSpec
from apps.core.concurrency.reuse import note_result, reused
from apps.core.database.triggers import Trigger
from apps.core.database.versions import UNCHANGEABLE, Release
from apps.tenants.models import WorkspaceOwned
from apps.tools.models import ToolRelease


@reused
def _read_content(content: str) -> AgentSpec:
    return msgspec.convert(json.loads(content), AgentSpec)


class AgentRelease(WorkspaceOwned, Release):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="releases")

    parent = "agent"

    class Meta(Release.Meta):
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="one_agent_release_of_a_number")]

    @cached_property
    def spec(self) -> AgentSpec:
        return _read_content(self.content)

    def note_spec(self, spec: AgentSpec) -> None:
        """Inside `reusing`, spares parsing the content that was just written from it."""
        note_result(_read_content, self.content, result=spec)


class Pin(WorkspaceOwned):
    """Records that an agent release was made from a tool release, and so keeps that one in use."""

    agent_release = models.ForeignKey(AgentRelease, models.CASCADE, related_name="pins")
    release = models.ForeignKey(ToolRelease, models.RESTRICT, related_name="pins")

    parent = "agent_release"
    crossing_relations = ("release",)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent_release", "release"], name="one_pin")]

    def __str__(self) -> str:
        return str(self.agent_release)

    @classmethod
    def get_triggers(cls) -> list[Trigger]:
        return [Trigger("unchanged", "UPDATE", "TRUE", UNCHANGEABLE)]
