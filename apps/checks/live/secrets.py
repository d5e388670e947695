"""Which releases in use send a secret. It cannot be deleted while any does."""

from collections.abc import Collection

from django.db import transaction

from apps.agents.deployments.endpoints import as_deployed
from apps.agents.models import Deployment, DeploymentSecret
from apps.agents.releases.runtime import Runtime
from apps.checks.live.uses import Use, list_uses, refuse_if_used
from apps.core.secrets.versions import pick_stand_ins
from apps.tenants.audit import Actor
from apps.tenants.credentials.secrets import delete_secret
from apps.tenants.models import Secret
from apps.tenants.scoping import in_workspace
from apps.tools.calling.commands import secret_origins
from apps.tools.models import ToolRelease
from apps.tools.sharing import find_sharing_workspace, list_borrowers

ELSEWHERE = "an agent of another workspace"


def list_secret_uses(secret: Secret, except_models: Collection[str] = ()) -> list[str]:
    """In words, since what another workspace calls its agents is its own business."""
    models, uses = set(secret.hosted_models.exclude(name__in=except_models).values_list("name", flat=True)), list_uses()
    names = [str(use) for use in uses if use.runtime.spec.model in models or _sends(use, secret.name)]
    return [*names, ELSEWHERE] if _is_lent(secret) else names


@transaction.atomic
def delete_unused_secret(*, secret: Secret, actor: Actor) -> None:
    refuse_if_used(secret, list_secret_uses(secret), "To stop its value being sent, replace it.")
    delete_secret(secret=secret, actor=actor)


@transaction.atomic
def delete_deployment_secret(*, secret: DeploymentSecret, actor: Actor) -> None:
    """Refused unless the workspace's secret can take its place."""
    deployment = secret.deployment
    uses = [use for use in list_uses(deployment.agent) if use.deployment == deployment]

    def list_missing(use: Use) -> set[tuple[str, str]]:
        return {(name, host) for name, hosts in find_missing_secrets(deployment, use.runtime).items() for host in hosts}

    before = list(map(list_missing, uses))
    delete_secret(secret=secret, actor=actor)
    broken = [use for use, old in zip(uses, before, strict=True) if list_missing(use) - old]
    advice = "Give the workspace a value for the same hosts first, or clear this environment's endpoint URL."
    refuse_if_used(secret, broken, advice)


def find_missing_secrets(deployment: Deployment, runtime: Runtime) -> dict[str, list[str]]:
    """The hosts that a release would send each secret to in this environment, and for which it has no value."""
    if not (needed := _list_needed(deployment, runtime)):
        return {}
    saved = dict(Secret.objects.filter(name__in=needed).values_list("name", "origins"))
    saved |= pick_stand_ins(needed, dict(deployment.secrets.values_list("name", "origins")))
    return {name: hosts for name in needed if (hosts := sorted(needed[name].difference(saved.get(name, ()))))}


def _list_needed(deployment: Deployment, runtime: Runtime) -> dict[str, set[str]]:
    """The secrets that its skills take from this workspace, with their hosts."""
    needed: dict[str, set[str]] = {}
    for skill in runtime.spec.skills:
        tool_id = runtime.global_tool_ids.get(skill.sha256)
        if skill.tool.credentials and not (tool_id and find_sharing_workspace(tool_id)):
            for name, origins in secret_origins(as_deployed(skill.tool, deployment)).items():
                needed.setdefault(name, set()).update(origins)
    return needed


def _sends(use: Use, name: str) -> bool:
    if name not in _list_needed(use.deployment, use.runtime):
        return False
    return not pick_stand_ins([name], dict(use.deployment.secrets.values_list("name", "pk")))


def _is_lent(secret: Secret) -> bool:
    shared = ToolRelease.objects.filter(tool__shares_secrets=True)
    lent = {release.sha256 for release in shared if secret.name in release.spec.secret_names}
    for workspace_id in list_borrowers(shared) if lent else ():
        with in_workspace(workspace_id):
            if any(lent.intersection(use.runtime.global_tool_ids) for use in list_uses()):
                return True
    return False
