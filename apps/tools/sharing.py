"""Global tools, which are the one thing that a workspace sees of another."""

from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When

from apps.tenants.scoping import get_workspace_id
from apps.tools.models import Tool, ToolRelease


def list_available_releases() -> QuerySet[ToolRelease]:
    """The workspace's own, and those of every workspace's global tools."""
    return ToolRelease.unscoped.filter(Q(workspace=get_workspace_id()) | Q(tool__is_global=True)).defer("content")


def list_usable_releases() -> QuerySet[ToolRelease]:
    """The workspace's own, and those of others that its agents pin, whether or not they are still global."""
    is_usable = Q(workspace=get_workspace_id())
    for use in ToolRelease.get_uses():
        is_usable |= Q(pk__in=use.model.objects.filter(**{f"{use.name}__isnull": False}).values(use.name))
    return ToolRelease.unscoped.filter(is_usable).defer("content")


def list_available_tools() -> QuerySet[Any]:
    """The workspace's own, and every workspace's global tools that have a release.

    Another workspace's draft is private, so each has a `shown_name`, which for those is their newest release's.
    """
    is_own, releases = Q(workspace=get_workspace_id()), list_available_releases().filter(tool=OuterRef("pk"))
    tools = Tool.unscoped.filter(is_own | Q(Exists(releases), is_global=True)).defer("source", "findings")
    return tools.annotate(shown_name=Case(When(is_own, then="name"), default=Subquery(releases.values("name")[:1])))


def list_borrowers(releases: QuerySet[ToolRelease]) -> set[int]:
    """The ids of the other workspaces whose agents pin any of these."""
    pins = (use.model.unscoped.filter(**{f"{use.name}__in": releases}) for use in ToolRelease.get_uses())
    return {pk for rows in pins for pk in rows.values_list("workspace", flat=True)} - {get_workspace_id()}


def find_sharing_workspace(tool_id: int) -> int | None:
    """The id of the workspace that owns a global tool, if others call it with that workspace's secrets."""
    return Tool.unscoped.filter(pk=tool_id, shares_secrets=True).values_list("workspace", flat=True).first()
