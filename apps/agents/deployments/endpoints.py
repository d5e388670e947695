"""Where a skill's calls go, and with which secrets: a release's own, unless its deployment supplies others."""

from collections.abc import Collection

from django.db.models import Q

from apps.agents.deployments.environments import lock_deployment, prepare_to_configure
from apps.agents.models import Agent, Deployment, DeploymentSecret
from apps.agents.specs import SkillSpec
from apps.core.concurrency.reuse import atomic_after
from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.core.outbound.private import is_private_url
from apps.core.secrets.values import OpenSecret
from apps.core.secrets.versions import pick_stand_ins, strip_version
from apps.tenants.audit import Actor, name_actor, record_event
from apps.tenants.credentials.new_origins import refuse_new_origins
from apps.tenants.credentials.secrets import open_secrets, seal_secret
from apps.tenants.models import AuditEvent
from apps.tenants.scoping import in_workspace
from apps.tools.auth.literal_keys import holds_url_key
from apps.tools.calling.commands import secret_origins, with_base_url
from apps.tools.sharing import find_sharing_workspace
from apps.tools.specs import ToolSpec


def resolve_endpoint(
    *, tool: ToolSpec, deployment: Deployment | None, global_tool_id: int | None
) -> tuple[ToolSpec, dict[str, OpenSecret]]:
    """The tool as it is to be called, and its secrets. `global_tool_id` is set for another workspace's tool."""
    names = tool.secret_names
    if global_tool_id and (owner_id := find_sharing_workspace(global_tool_id)):
        with in_workspace(owner_id):
            return tool, open_secrets(names)
    own = {}
    if deployment:
        tool = as_deployed(tool, deployment)
        own = {name: secret.open() for name, secret in find_own_secrets(deployment, names).items()}
    return tool, own | open_secrets([name for name in names if name not in own])


def find_own_secrets(deployment: Deployment, names: Collection[str]) -> dict[str, DeploymentSecret]:
    """The deployment's value for each of these secrets that it has one for."""
    rows = deployment.secrets.filter(name__in={*names, *map(strip_version, names)}) if names else ()
    return pick_stand_ins(names, {secret.name: secret for secret in rows})


def list_deployed_skills(deployment: Deployment) -> list[SkillSpec]:
    """The skills that a deployment's settings can apply to: its releases', and the draft's for the next one."""
    releases = [release.spec for release in (deployment.release, deployment.canary_release) if release]
    return [skill for spec in (*releases, deployment.agent.read_draft()) for skill in spec.skills]


def set_base_url(*, agent: Agent, environment: str, skill: str, url: str, actor: Actor) -> Deployment:
    """Gives one skill another endpoint URL in one environment. An empty `url` goes back to the release's own."""
    with atomic_after(lambda: prepare_to_configure(agent, environment)):
        deployment = lock_deployment(agent, environment)
        former = deployment.base_urls.pop(skill, None)
        if url := url.strip():
            origin_of(url)
            if not any(known.name == skill for known in list_deployed_skills(deployment)):
                raise Refused("unknown_skill", f"{agent} has no skill named {skill}.", field="skill")
            pinned = agent.skills.filter(release__name=skill, release__tool__shares_secrets=True)
            if pinned.exclude(release__workspace=agent.workspace_id).exists():
                message = f"{skill} is called with a secret that the operator shares, so its endpoint URL is locked."
                raise Refused("base_url_locked", message, field="url")
            if url != former:
                _check_url(deployment, skill, url)
            deployment.base_urls[skill] = url
        deployment.save()
        record_event("deployment.endpoint_set", actor=actor, subject=deployment, skill=skill)
        return deployment


def _check_url(deployment: Deployment, skill: str, url: str) -> None:
    if holds_url_key(url):
        message = "The URL holds a key. Add it to the tool's authentication, and give the environment its own secret."
        raise Refused("key_in_url", message, field="url")
    is_open = any(each.name == skill and each.audience == "anonymous" for each in list_deployed_skills(deployment))
    chosen = deployment.agent.skills.filter(Q(tool__name=skill) | Q(release__name=skill), audience="anonymous")
    if is_open and is_private_url(url) and not chosen.exists():
        message = (
            f"{skill} is open to anyone, and this URL is on a private network. If you mean that, set the skill's "
            "audience to Anyone. Otherwise deploy it with another audience first."
        )
        raise Refused("private_and_open", message, field="url", status=409)


def set_deployment_secret(
    *, agent: Agent, environment: str, name: str, value: str, actor: Actor, agreed: Collection[str] = ()
) -> DeploymentSecret:
    """Saves a value for the hosts that the environment sends this secret to now, so set its URLs first.

    A host that someone else has added must be among the URLs in `agreed`.
    """
    with atomic_after(lambda: prepare_to_configure(agent, environment)):
        deployment = lock_deployment(agent, environment)
        if not (origins := find_secret_hosts(deployment, name, actor)):
            raise Refused("unknown_secret", f"No skill of {agent} uses a secret named {name}.", field="name")
        others = {origin for origin, is_own in origins.items() if not is_own} - set(map(origin_of, agreed))
        advice = "If you agree, tick it on the page, or list it in `origins` beside the value."
        refuse_new_origins(name, others, actor, advice, "origins")
        secret = deployment.secrets.filter(name=name).first() or DeploymentSecret(
            workspace_id=agent.workspace_id, deployment=deployment, name=name
        )
        seal_secret(secret=secret, value=value, origins=origins, actor=actor)
        return secret


def find_secret_hosts(deployment: Deployment, name: str, actor: Actor) -> dict[str, bool]:
    """Where the environment sends a secret, and for each host whether `actor` was the last to set what leads there."""
    hosts: dict[str, bool] = {}
    url_events = AuditEvent.objects.filter(action="deployment.endpoint_set", subject=str(deployment))
    for skill in list_deployed_skills(deployment):
        uses = secret_origins(as_deployed(skill.tool, deployment)).items()
        if origins := {origin for used, found in uses if name in (used, strip_version(used)) for origin in found}:
            edit = AuditEvent.objects.filter(action__in=("tool.created", "tool.edited"), subject=skill.name).first()
            url = deployment.base_urls.get(skill.name)
            moved = next((e for e in url_events if e.details.get("skill") == skill.name), None) if url else None
            for origin in origins:
                event = moved if url and origin == origin_of(url) else edit
                hosts[origin] = hosts.get(origin, False) or bool(event and event.actor == name_actor(actor))
    return hosts


def as_deployed(tool: ToolSpec, deployment: Deployment) -> ToolSpec:
    url = deployment.base_urls.get(tool.name)
    return with_base_url(tool, url) if url else tool
