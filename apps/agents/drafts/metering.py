"""Charges a workspace for what the model writes for its team, outside any conversation."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.inference.conversation import Stage
from apps.tenants.metering.allowances import Allowance, admit, get_allowance, settle
from apps.tenants.models import Workspace


def get_budget(workspace: Workspace) -> Allowance:
    return get_allowance(workspace)._replace(turns_per_minute=None, concurrent_turns=None)


@contextmanager
def metering_model(workspace: Workspace) -> Iterator[list[Stage]]:
    budget = get_budget(workspace)
    stages: list[Stage] = []
    admission = admit([budget])
    try:
        yield stages
    finally:
        settle([budget], admission, sum(stage.prompt_tokens + stage.completion_tokens for stage in stages))
