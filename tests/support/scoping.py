"""Tests start outside any workspace, as requests do, so that an entry point which forgets to enter one fails."""

from functools import wraps

from apps.tenants.models import Workspace
from apps.tenants.scoping import in_workspace


def scoped(function):
    """Runs `function` in the workspace of its first argument that is a workspace or a row of one."""

    @wraps(function)
    def enter(*args, **kwargs):
        owners = (
            a if isinstance(a, Workspace) else getattr(a, "workspace_id", None) for a in (*args, *kwargs.values())
        )
        with in_workspace(next(filter(None, owners))):
            return function(*args, **kwargs)

    return enter
