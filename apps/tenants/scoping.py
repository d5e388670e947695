"""Keeps every query inside one workspace, on django-scopes."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from django.db import models
from django_scopes import ScopeError, get_scope, scope

if TYPE_CHECKING:
    from apps.tenants.models import Workspace

M = TypeVar("M", bound=models.Model)


def in_workspace(workspace: "Workspace | int") -> AbstractContextManager[None]:
    """Enters a workspace, given it or its id. Streams and tasks have to enter it again themselves."""
    return scope(workspace=getattr(workspace, "pk", workspace))


def get_workspace_id() -> int:
    """Of the workspace that was entered."""
    # django-scopes reads None as "every workspace", which a missing value must never mean.
    if (workspace_id := get_scope().get("workspace")) is None:
        raise ScopeError("A workspace's rows were queried outside a workspace. Use in_workspace().")
    return workspace_id


class ScopedManager(models.Manager[M]):
    """Sees the rows of the workspace that was entered, and refuses to run outside one."""

    def get_queryset(self) -> Any:
        rows = super().get_queryset()
        return rows.filter(workspace_id=get_workspace_id()) if get_scope().get("_enabled", True) else rows
