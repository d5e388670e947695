"""Keeps every query inside one workspace, on django-scopes.

Each entry point enters a workspace once: a view, an admin page, a job, a command. Use cases take that for granted.
"""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from django.db import models
from django.db.models.lookups import Exact
from django_scopes import ScopeError, get_scope, scope

if TYPE_CHECKING:
    from apps.tenants.models import Workspace, WorkspaceOwned

M = TypeVar("M", bound=models.Model)

# No workspace has this id, so inside it `objects` finds nothing.
NO_WORKSPACE = 0


def in_workspace(workspace: "Workspace | int") -> AbstractContextManager[None]:
    """Enters a workspace, given it or its id. A stream runs after its view has left, and has to enter again."""
    return scope(workspace=getattr(workspace, "pk", workspace))


def in_workspace_of(model: "type[WorkspaceOwned]", pk: Any) -> AbstractContextManager[None]:
    """For a job, which is given only a row's id and so looks in every workspace. The row may be gone by then."""
    return in_workspace(model.unscoped.filter(pk=pk).values_list("workspace", flat=True).first() or NO_WORKSPACE)


def get_workspace_id() -> int:
    """Of the workspace that was entered."""
    # django-scopes reads None as "every workspace", which a missing value must never mean.
    if (workspace_id := get_scope().get("workspace")) is None:
        raise ScopeError("A workspace's rows were queried outside a workspace. Use in_workspace().")
    return workspace_id


class MatchesMany(Exact):
    """SQLite expects ten rows of any `=`, and so would read a whole workspace to find one row's children."""

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        sql, parameters = self.as_sql(compiler, connection)
        return f"likelihood({sql}, 0.05)", parameters


class ScopedManager(models.Manager[M]):
    """Sees the rows of the workspace that was entered, and refuses to run outside one."""

    def get_queryset(self) -> Any:
        return super().get_queryset().filter(MatchesMany(models.F("workspace_id"), get_workspace_id()))

    def none(self) -> Any:
        """Needs no workspace, so that a form or a view can name its model as its class is defined."""
        return super().get_queryset().none()
