from datetime import datetime
from functools import partial
from typing import Annotated, Any

import msgspec
from django.conf import settings
from django.db.models import Max, QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from apps.api.base.views import IF_MATCH, NAME, ApiViewSet, Body, Name, action, listing, operation, present_row
from apps.api.rest.versions import TWO_VERSIONS, Diff, compare_versions
from apps.core.errors import Refused
from apps.tools.calling.trying import open_tool_secrets
from apps.tools.definitions.compiling import compile_entry
from apps.tools.editing.drafts import delete_tool, save_tool
from apps.tools.editing.releases import read_tool_version
from apps.tools.kinds.mcp.importing import import_server
from apps.tools.models import Tool
from apps.tools.specs import Credential, Problem

# A document inside a JSON string grows by its escapes.
MAX_DEFINITION_BYTES = 2 * settings.MAX_DOCUMENT_BYTES

SecretValues = Annotated[dict[str, str], msgspec.Meta(description="Values for the secrets that it names. Write-only.")]


class ToolDefinition(Body):
    definition: Annotated[dict[str, Any], msgspec.Meta(description="An entry of a workspace file's `tools`.")]
    files: Annotated[dict[str, str], msgspec.Meta(description="The text of each file that the definition names.")] = {}
    secrets: SecretValues = {}

    def read_file(self, name: str) -> bytes:
        if name not in self.files:
            raise Refused("missing_file", f"The definition names {name}. Put its text in `files`.", field="files")
        return self.files[name].encode()


class ToolChanges(Body):
    name: Name | UnsetType = UNSET
    description: str | UnsetType = UNSET
    base_url: str | UnsetType = UNSET
    credentials: tuple[Credential, ...] | UnsetType = UNSET
    secrets: SecretValues = {}


class ToolView(msgspec.Struct):
    name: str
    kind: str
    description: str
    base_url: str
    credentials: list[Credential]
    version: str
    revision: int
    newest_release: int | None
    is_global: bool
    findings: Annotated[list[Problem] | None, msgspec.Meta(description="The validator's, once it has run.")]
    updated_at: datetime


class SavedTool(ToolView):
    problems: list[Problem]


class ToolFilter(filters.FilterSet):
    kind = filters.CharFilter()
    search = filters.CharFilter("name", "icontains")


def find_tool(name: str) -> Tool:
    return get_object_or_404(_list_tools(), name=name)


def _list_tools() -> QuerySet[Tool]:
    return Tool.objects.defer("source").annotate(newest_release=Max("releases__number"))


class Tools(ApiViewSet):
    queryset = Tool.objects.none()
    filterset_class = ToolFilter
    lookup_field = "name"
    lookup_value_regex = NAME
    ordering = "name"
    imports = ("create", "update", "reimport")

    @listing(ToolView)
    def list(self) -> dict[str, Any]:
        """Lists the workspace's tools."""
        return self.page(_list_tools(), partial(present_row, ToolView))

    @operation(status=201, max_bytes=MAX_DEFINITION_BYTES)
    def create(self, body: ToolDefinition) -> SavedTool:
        """Creates a tool, and with it its draft."""
        return self._define(Tool(workspace=self.workspace), body)

    @operation()
    def retrieve(self, name: str) -> ToolView:
        """Gets a tool's draft, apart from its commands."""
        return present_row(ToolView, find_tool(name))

    @operation(parameters=[IF_MATCH], max_bytes=MAX_DEFINITION_BYTES)
    def update(self, name: str, body: ToolDefinition) -> SavedTool:
        """Replaces the draft, commands and all."""
        return self._define(find_tool(name), body)

    @operation(parameters=[IF_MATCH])
    def partial_update(self, name: str, body: ToolChanges) -> ToolView:
        """Changes the draft's own settings and leaves its commands."""
        tool, changes = find_tool(name), body.given()
        secrets = changes.pop("secrets")
        spec = replace(tool.read_draft(), **changes)
        save_tool(tool=tool, spec=spec, actor=self.key, revision=self.revision or tool.revision, secret_values=secrets)
        return present_row(ToolView, find_tool(tool.name))

    @operation(status=204)
    def destroy(self, name: str) -> None:
        """Deletes a tool and its releases, unless one of the workspace's agents uses them."""
        delete_tool(tool=find_tool(name), actor=self.key)

    @operation(parameters=TWO_VERSIONS)
    @action(["get"], detail=True)
    def diff(self, name: str) -> Diff:
        """Compares two versions."""
        return compare_versions(self.request, partial(read_tool_version, find_tool(name)))

    @operation(parameters=[IF_MATCH])
    @action(["post"], detail=True)
    def reimport(self, name: str) -> SavedTool:
        """Reads an MCP server's tools again, and keeps the edits to the draft's commands."""
        tool = find_tool(name)
        revision = self.revision or tool.revision
        problems = import_server(tool=tool, spec=tool.read_draft(), actor=self.key, revision=revision)
        return present_row(SavedTool, find_tool(name), problems=problems)

    def _define(self, tool: Tool, body: ToolDefinition) -> SavedTool:
        secrets = partial(open_tool_secrets, body.secrets)
        compiled = compile_entry(body.definition, body.read_file, secrets)
        save_tool(
            tool=tool,
            spec=compiled.tool,
            actor=self.key,
            revision=self.revision,
            secret_values=compiled.secret_values | body.secrets,
            source=compiled.source,
            source_url=compiled.source_url,
        )
        return present_row(SavedTool, find_tool(tool.name), problems=compiled.problems)
