"""Keeps every query inside one workspace, on django-scopes, and every request to the networks that it may reach.

Each entry point enters a workspace once: a view, an admin page, a job, a command. Use cases take that for granted.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from django.apps import apps
from django.db import models
from django.db.models.lookups import Exact
from django_scopes import ScopeError, get_scope, scope

from apps.core.concurrency.waiting import release_connection
from apps.core.outbound.networks import on_behalf_of

if TYPE_CHECKING:
    from apps.tenants.models import Workspace, WorkspaceOwned

M = TypeVar("M", bound=models.Model)

# No workspace has this id, so inside it `objects` finds nothing.
NO_WORKSPACE = 0


@contextmanager
def in_workspace(workspace: "Workspace | int") -> Iterator[None]:
    """Enters a workspace, given it or its id. A stream runs after its view has left, and has to enter again."""
    with scope(workspace=getattr(workspace, "pk", workspace)), on_behalf_of(partial(_is_trusted, workspace)):
        yield


def _is_trusted(workspace: "Workspace | int") -> bool:
    if not isinstance(workspace, int):
        return workspace.is_trusted
    is_trusted = apps.get_model("tenants", "Workspace").objects.filter(pk=workspace, is_trusted=True).exists()
    # A request is about to leave, and would hold the connection for as long as it takes.
    release_connection()
    return is_trusted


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
