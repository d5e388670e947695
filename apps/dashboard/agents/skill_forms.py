from functools import cached_property
from typing import Any, cast

from django import forms
from django.http import QueryDict

from apps.agents.models import Skill
from apps.core.database.versions import DRAFT
from apps.core.errors import Refused
from apps.tools.models import Tool, ToolRelease
from apps.tools.sharing import list_available_releases
from apps.tools.specs import Command


class SkillForm(forms.Form):
    """The commands and their arguments are drawn by the template: a widget for each would take seconds."""

    version = forms.ChoiceField(help_text="A release never changes. The draft follows your edits to the tool.")
    audience = forms.ChoiceField(
        label="Who may use it",
        required=False,
        choices=[("", "Default"), *(Skill._meta.get_field("audience").choices or ())],
        help_text="By default anyone, but only your own server if the tool has credentials or a private address.",
    )
    scope = forms.ChoiceField(
        label="Commands",
        choices=[("all", "All, including any that the tool gains"), ("chosen", "Only those I choose")],
        widget=forms.RadioSelect,
    )

    def __init__(self, data: QueryDict | None, skill: Skill) -> None:
        scope = "all" if skill.commands is None else "chosen"
        super().__init__(data, initial={"version": skill.version, "audience": skill.audience, "scope": scope})
        self.skill = skill
        self.fields["version"].choices = {  # type: ignore[attr-defined]
            version: "Draft" if isinstance(source, Tool) else f"Release {version} {source.note[:60]}".strip()
            for version, source in self.sources.items()
        }
        saved = {f"{command}/{name}" for command, names in (skill.fixed_only or {}).items() for name in names}
        self.fixed_only = set(data.getlist("fixed_only")) if data else saved
        self.chosen = set(data.getlist("command") if data else skill.commands or ())

    @cached_property
    def sources(self) -> dict[str, Tool | ToolRelease]:
        """By version. The pinned release is always among them, even if its tool is gone or no longer global."""
        pinned, workspace_id = self.skill.release, self.skill.workspace_id
        tool = pinned.tool if pinned else self.skill.tool
        sources: dict[str, Tool | ToolRelease] = {DRAFT: tool} if tool and tool.workspace_id == workspace_id else {}
        if tool:
            sources |= {each.version: each for each in list_available_releases().filter(tool=tool)}
        return sources | ({pinned.version: pinned} if pinned else {})

    @cached_property
    def source(self) -> Tool | ToolRelease:
        return self.sources.get(self["version"].value(), self.sources[self.skill.version])

    @cached_property
    def commands(self) -> list[Command]:
        spec = self.source.read_draft() if isinstance(self.source, Tool) else self.source.spec
        return [command for command in spec.commands if command.enabled and not command.is_internal]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for command in self.commands:
            names = list(command.parameters.get("properties", {}))
            fixed = [name for name in names if f"{command.name}/{name}" in self.fixed_only]
            rows.append({"command": command, "is_chosen": command.name in self.chosen, "names": names, "fixed": fixed})
        return rows

    @property
    def dropped(self) -> list[str]:
        """What was chosen or made fixed-only, and is not in this version."""
        known = {f"{row['command'].name}/{name}" for row in self.rows for name in row["fixed"]}
        return sorted((self.chosen | self.fixed_only) - known - {command.name for command in self.commands})

    def read_skill(self) -> Skill:
        is_all = self.cleaned_data["scope"] == "all"
        rows = [row for row in self.rows if is_all or row["is_chosen"]]
        if not (rows or is_all):
            raise Refused("no_commands", "Choose at least one command, or remove the skill.", field="scope")
        skill = self.skill
        skill.tool = self.source if isinstance(self.source, Tool) else None
        skill.release = None if skill.tool else cast(ToolRelease, self.source)
        skill.audience = self.cleaned_data["audience"]
        skill.commands = None if is_all else [row["command"].name for row in rows]
        skill.fixed_only = {row["command"].name: row["fixed"] for row in rows if row["fixed"]}
        return skill
