from functools import partial
from typing import Any

import msgspec
from django_filters import rest_framework as filters

from apps.agents.releases.publishing import list_uses
from apps.api.base.views import ApiViewSet, listing, operation, present_row
from apps.api.rest.tools import find_tool
from apps.api.rest.versions import NUMBER, NewRelease, ReleaseView
from apps.tools.editing.releases import delete_tool_release, publish_tool
from apps.tools.models import ToolRelease
from apps.tools.sharing import list_available_releases
from apps.tools.specs import ToolSpec


class Use(msgspec.Struct):
    agent: str
    version: str


class ToolReleaseView(ReleaseView):
    spec: ToolSpec
    used_by: list[Use]


class GlobalReleaseView(msgspec.Struct):
    id: int
    name: str
    number: int
    note: str
    sha256: str


class ToolReleases(ApiViewSet):
    queryset = ToolRelease.objects.none()
    filterset_fields = ["sha256"]
    lookup_field = "number"
    lookup_value_regex = NUMBER
    ordering = "-number"

    @listing(ReleaseView)
    def list(self, tool: str) -> dict[str, Any]:
        """Lists a tool's releases, newest first."""
        return self.page(find_tool(tool).releases.defer("content"), partial(present_row, ReleaseView))

    @operation(status=201)
    def create(self, tool: str, body: NewRelease) -> ReleaseView:
        """Publishes the draft."""
        return present_row(ReleaseView, publish_tool(tool=find_tool(tool), actor=self.key, note=body.note))

    @operation()
    def retrieve(self, tool: str, number: str) -> ToolReleaseView:
        """Gets a release, and the versions of this workspace's agents that use it."""
        release = find_tool(tool).find_release(number)
        return present_row(ToolReleaseView, release, used_by=[Use(*use) for use in list_uses(release)])

    @operation(status=204)
    def destroy(self, tool: str, number: str) -> None:
        """Deletes a release that nothing uses."""
        delete_tool_release(release=find_tool(tool).find_release(number), actor=self.key)


class GlobalReleaseFilter(filters.FilterSet):
    name = filters.CharFilter()


class GlobalReleases(ApiViewSet):
    queryset = ToolRelease.objects.none()
    filterset_class = GlobalReleaseFilter

    @listing(GlobalReleaseView)
    def list(self) -> dict[str, Any]:
        """Lists the releases of global tools, which any workspace's skills can pin."""
        releases = list_available_releases().filter(tool__is_global=True)
        return self.page(releases, partial(present_row, GlobalReleaseView))
