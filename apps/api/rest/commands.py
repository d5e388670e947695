import json
from typing import Any

from django_filters import rest_framework as filters

from apps.api.base.views import IF_MATCH, NAME, ApiViewSet, listing, operation
from apps.api.rest.tools import find_tool
from apps.tools.editing.drafts import read_command, remove_command, save_command
from apps.tools.models import ToolCommand
from apps.tools.specs import Command


class CommandFilter(filters.FilterSet):
    search = filters.CharFilter("name", "icontains")
    method = filters.CharFilter(lookup_expr="iexact")
    enabled = filters.TypedChoiceFilter(choices=[("true", "true"), ("false", "false")], coerce=json.loads)


class Commands(ApiViewSet):
    queryset = ToolCommand.objects.none()
    filterset_class = CommandFilter
    lookup_field = "name"
    lookup_value_regex = NAME
    ordering = "name"

    @listing(Command)
    def list(self, tool: str) -> dict[str, Any]:
        """Lists the commands of a tool's draft."""
        draft = find_tool(tool)
        page = self.page(draft.commands.values("name"), lambda row: row["name"])
        return page | {"results": sorted(draft.read_draft(page["results"]).commands, key=lambda c: c.name)}

    @operation(status=201, parameters=[IF_MATCH])
    def create(self, tool: str, body: Command) -> Command:
        """Adds a command to the draft."""
        return self._save(tool, body, "")

    @operation()
    def retrieve(self, tool: str, name: str) -> Command:
        """Gets one of the draft's commands."""
        return read_command(find_tool(tool), name)

    @operation(parameters=[IF_MATCH])
    def update(self, tool: str, name: str, body: Command) -> Command:
        """Replaces one of the draft's commands."""
        return self._save(tool, body, name)

    @operation(status=204, parameters=[IF_MATCH])
    def destroy(self, tool: str, name: str) -> None:
        """Removes a command from the draft."""
        remove_command(tool=find_tool(tool), name=name, actor=self.key, revision=self.revision)

    def _save(self, tool: str, command: Command, name: str) -> Command:
        draft = find_tool(tool)
        save_command(tool=draft, command=command, name=name, actor=self.key, revision=self.revision)
        return read_command(draft, command.name)
