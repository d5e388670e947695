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


class ScopedManager(models.Manager[M]):
    """Sees the rows of the workspace that was entered, and refuses to run outside one."""

    def get_queryset(self) -> Any:
        current = get_scope()
        if not current.get("_enabled", True):
            return super().get_queryset()
        # django-scopes reads None as "every workspace", which a missing value must never mean.
        if current.get("workspace") is None:
            raise ScopeError(f"{self.model.__name__} was queried outside a workspace. Use in_workspace().")
        return super().get_queryset().filter(workspace_id=current["workspace"])
