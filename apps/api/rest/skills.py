from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from django.db.models import Q
from django.shortcuts import get_object_or_404
from msgspec import UNSET, UnsetType

from apps.agents.drafts.editing import find_agent, remove_skill, save_skill
from apps.agents.drafts.skills import list_skills
from apps.agents.models import Agent, Skill
from apps.agents.specs import Audience
from apps.api.base.views import IF_MATCH, NAME, ApiViewSet, Body, Name, listing, operation, present_row
from apps.api.rest.tools import find_tool
from apps.core.database.versions import DRAFT
from apps.tools.sharing import list_available_releases

Id = Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class SkillChanges(Body, kw_only=True):
    version: Annotated[Id | str | UnsetType, msgspec.Meta(description='A release number, or "draft".')] = UNSET
    global_release: Annotated[Id | UnsetType, msgspec.Meta(description="A global release's id, instead.")] = UNSET
    commands: list[str] | UnsetType | None = UNSET
    audience: Audience | Literal[""] | UnsetType = UNSET
    fixed_only: dict[str, list[str]] | UnsetType = UNSET


class NewSkill(SkillChanges):
    tool: Name


class SkillView(msgspec.Struct):
    name: str
    version: str
    newer_number: Annotated[int | None, msgspec.Meta(description="The tool's newest release, if past the pinned one.")]
    commands: list[str] | None
    audience: str
    fixed_only: dict[str, list[str]]


def _find_skill(agent: Agent, name: str) -> Skill:
    return get_object_or_404(list_skills(agent).filter(Q(tool__name=name) | Q(release__name=name))[:1])


class Skills(ApiViewSet):
    queryset = Skill.objects.none()
    filterset_fields = ["audience"]
    lookup_field = "name"
    lookup_value_regex = NAME
    ordering = "id"

    @listing(SkillView)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists the skills of an agent's draft."""
        return self.page(list_skills(find_agent(agent)), partial(present_row, SkillView))

    @operation(status=201, parameters=[IF_MATCH])
    def create(self, agent: str, body: NewSkill) -> SkillView:
        """Gives the draft a tool: its draft, unless `version` or `global_release` names a release."""
        changes = {"version": DRAFT} | body.given()
        return self._save(Skill(agent=find_agent(agent)), changes.pop("tool"), changes)

    @operation()
    def retrieve(self, agent: str, name: str) -> SkillView:
        """Gets a skill."""
        return present_row(SkillView, _find_skill(find_agent(agent), name))

    @operation(parameters=[IF_MATCH])
    def partial_update(self, agent: str, name: str, body: SkillChanges) -> SkillView:
        """Changes a skill, or pins another version of its tool."""
        return self._save(_find_skill(find_agent(agent), name), name, body.given())

    @operation(status=204, parameters=[IF_MATCH])
    def destroy(self, agent: str, name: str) -> None:
        """Takes a skill from the draft."""
        remove_skill(skill=_find_skill(find_agent(agent), name), actor=self.key, revision=self.revision)

    def _save(self, skill: Skill, name: str, changes: dict[str, Any]) -> SkillView:
        version, release_id = changes.pop("version", None), changes.pop("global_release", None)
        if release_id:
            skill.tool, skill.release = None, get_object_or_404(list_available_releases(), pk=release_id, name=name)
        elif version == DRAFT:
            skill.tool, skill.release = find_tool(name), None
        elif version is not None:
            skill.tool, skill.release = None, find_tool(name).find_release(version)
        for field, value in changes.items():
            setattr(skill, field, value)
        save_skill(skill=skill, actor=self.key, revision=self.revision)
        return present_row(SkillView, list_skills(skill.agent).get(pk=skill.pk))
