"""Tests start outside any workspace, as requests do, so that an entry point which forgets to enter one fails."""

from functools import wraps

from apps.tenants.models import Workspace, WorkspaceOwned
from apps.tenants.scoping import in_workspace


def scoped(function):
    """Runs `function` in the workspace of its first argument that is a workspace or a row of one."""

    @wraps(function)
    def enter(*args, **kwargs):
        with in_workspace(next(filter(None, map(_find_workspace_id, (*args, *kwargs.values()))))):
            return function(*args, **kwargs)

    return enter


def _find_workspace_id(value):
    if isinstance(value, WorkspaceOwned):
        # A new row takes its parent's as it is saved.
        return value.workspace_id or getattr(value, value.parent).workspace_id
    return value.pk if isinstance(value, Workspace) else None
