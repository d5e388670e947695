"""Sets up an agent's widget."""

import secrets
from collections.abc import Mapping
from copy import copy
from typing import Any

from django.db import transaction
from msgspec.structs import asdict

from apps.agents.deployments.endpoints import as_deployed
from apps.agents.deployments.environments import lock_deployment, prepare_to_configure
from apps.agents.embeds.reach import check_settings
from apps.agents.embeds.requirements import (
    REVIEW,
    Guard,
    drop_replaced,
    list_guards,
    list_required,
    list_versions,
    read_stored_guards,
    store_guards,
    to_guards,
)
from apps.agents.embeds.specs import API_TOKEN_CLAIM, Requirement, WidgetSpec
from apps.agents.models import Agent, Deployment, Embed, Environment
from apps.agents.releases.runtime import Runtime, load_draft, load_release
from apps.core.concurrency.reuse import atomic_after
from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.core.secrets.encryption import encrypt
from apps.core.secrets.versions import strip_version
from apps.tenants.audit import Actor, record_event
from apps.tenants.workspaces import refuse_if_suspended
from apps.tools.auth.credentials import OAUTH_KINDS
from apps.tools.calling.commands import secret_origins


def find_embed(key: str) -> Embed:
    """By its publishable key, in any workspace: the key is all that a visitor's browser has."""
    embeds = Embed.unscoped.select_related("workspace", "agent").defer("agent__instructions")
    if not (embed := embeds.filter(key=key).first()):
        raise Refused("unknown_key", "There is no widget with that key.", status=404)
    refuse_if_suspended(embed.workspace)
    return embed


def save_embed(*, embed: Embed, actor: Actor, **fields: Any) -> Embed:
    """Sets `fields` on `embed`, which may be a new `Embed(agent=..., environment=...)`.

    `visitor_secrets` is a part of what `list_replaceable_secrets` gives now. So, like any secret, a visitor's
    token does not follow a tool to another host until someone saves that choice again.
    """
    is_identity = "claims" in fields or "visitor_secrets" in fields
    with atomic_after(lambda: is_identity and prepare_to_configure(embed.agent, embed.environment)):
        agent, environment = embed.agent, embed.environment
        embed.workspace_id, is_new = agent.workspace_id, embed.pk is None
        deployment = lock_deployment(agent, environment)
        if not is_new:
            # Read afresh, or saving a colour could bring back a signing secret that was just retired.
            embed.refresh_from_db(from_queryset=Embed.objects.select_for_update())
        old = Embed() if is_new else copy(embed)
        for name, value in fields.items():
            setattr(embed, name, value)
        embed.origins = list(dict.fromkeys(map(_read_origin, embed.origins)))
        remembered = read_stored_guards(deployment)
        if is_new:
            # Both environments often call the same API with the same secret.
            remembered = remembered.union(*(list_required(agent, e) for e in Environment.values if e != environment))
        if (embed.claims, embed.visitor_secrets.keys()) != (old.claims, old.visitor_secrets.keys()):
            _check_identity(embed, deployment)
            versions = list(list_versions(agent, environment))
            before, after = list_guards(old, versions), list_guards(embed, versions)
            remembered = (remembered | (before - after)) - {Guard(guard.skill, REVIEW) for guard in after - before}
            running = [release.spec for release in (deployment.release, deployment.canary_release) if release]
            gained = list_guards(embed, running) - list_guards(old, running)
            remembered = drop_replaced(remembered, gained, running)
        store_guards(deployment, remembered)
        save_valid(embed)
        record_event("embed.saved", actor=actor, subject=embed, changed=sorted(fields))
        return embed


def set_widget(*, agent: Agent, environment: str, spec: WidgetSpec, actor: Actor) -> Embed:
    """Makes the widget, or replaces all of its settings."""
    with atomic_after(lambda: prepare_to_configure(agent, environment)):
        deployment = lock_deployment(agent, environment)
        embed = agent.embeds.filter(environment=environment).first() or Embed(agent=agent, environment=environment)
        hosts = embed.visitor_secrets | list_replaceable_secrets(deployment) if spec.visitor_secrets else {}
        if unknown := [name for name in spec.visitor_secrets if name not in hosts]:
            message = f"No skill uses a secret named {unknown[0]} that a visitor's token can replace."
            raise Refused("embed_outdated", message, field="visitor_secrets", status=409)
        fields = asdict(spec) | {
            "starters": list(spec.starters),
            "visitor_secrets": {n: hosts[n] for n in spec.visitor_secrets},
        }
        return save_embed(embed=embed, actor=actor, has_link=fields.pop("link"), **fields)


def describe_widget(embed: Embed) -> WidgetSpec:
    appearance: dict[str, Any] = embed.appearance | {"starters": tuple(embed.starters)}
    secret_names = tuple(embed.visitor_secrets)
    return WidgetSpec(
        tuple(embed.origins), embed.has_link, claims=embed.claims, visitor_secrets=secret_names, **appearance
    )


@transaction.atomic
def set_requirements(*, agent: Agent, environment: str, requires: Mapping[str, Requirement], actor: Actor) -> None:
    deployment = lock_deployment(agent, environment)
    store_guards(deployment, to_guards(requires))
    record_event("embed.requirements_set", actor=actor, subject=deployment, skills=sorted(requires))


def waive_requirements(*, agent: Agent, environment: str, skill: str, actor: Actor) -> None:
    """Opens the skill to its audience with the settings that the widget has now."""
    with atomic_after(lambda: prepare_to_configure(agent, environment)):
        deployment = lock_deployment(agent, environment)
        if embed := agent.embeds.filter(environment=environment).first():
            check_settings(embed, load_served(deployment))
        store_guards(deployment, {guard for guard in read_stored_guards(deployment) if guard.skill != skill})
        record_event("embed.requirements_waived", actor=actor, subject=deployment, skill=skill)


@transaction.atomic
def rotate_signing_secret(*, embed: Embed, actor: Actor) -> str:
    """Returns the new secret. The one before works until it is retired, so that the site has time to change over."""
    lock_deployment(embed.agent, embed.environment)
    embed.refresh_from_db(fields=["signing_secret", "previous_signing_secret"])
    if embed.previous_signing_secret:
        message = "Your site may still sign with the old secret, which a third would end. Retire the old one first."
        raise Refused("old_secret_in_use", message, status=409)
    secret = secrets.token_urlsafe(32)
    save_embed(embed=embed, actor=actor, signing_secret=encrypt(secret), previous_signing_secret=embed.signing_secret)
    return secret


def delete_embed(*, embed: Embed, actor: Actor) -> None:
    with atomic_after(lambda: prepare_to_configure(embed.agent, embed.environment)):
        store_guards(lock_deployment(embed.agent, embed.environment), list_required(embed.agent, embed.environment))
        record_event("embed.deleted", actor=actor, subject=embed)
        embed.delete()


def load_served(deployment: Deployment) -> Runtime:
    """What the widget's settings are held to: the deployed release, or the draft until there is one."""
    return load_release(deployment.release) if deployment.release else load_draft(deployment.agent)


def list_replaceable_secrets(deployment: Deployment) -> dict[str, list[str]]:
    """The secrets that a visitor's own token can stand in for, each with the origins that it is sent to."""
    found: dict[str, set[str]] = {}
    for skill in load_served(deployment).spec.skills:
        origins = secret_origins(as_deployed(skill.tool, deployment))
        for credential in skill.tool.credentials:
            if credential.secret and credential.kind not in OAUTH_KINDS:
                found.setdefault(strip_version(credential.secret), set()).update(origins[credential.secret])
    return {name: sorted(origins) for name, origins in found.items()}


def _check_identity(embed: Embed, deployment: Deployment) -> None:
    if API_TOKEN_CLAIM in embed.claims.values():
        message = f"{API_TOKEN_CLAIM} is a secret, and an argument would put it in the trace."
        raise Refused("invalid", message, field="claims")
    check_settings(embed, load_served(deployment))


def _read_origin(typed: str) -> str:
    """As a browser sends it, from an address as people type or paste it."""
    if "://" not in typed:
        typed = ("http://" if typed.startswith(("localhost", "127.0.0.1")) else "https://") + typed
    try:
        if "*" not in typed and len(typed.split()) == 1:
            return origin_of(typed)
    except Refused:
        pass
    message = f"{typed} is not a site's address. Put each on its own line, in full: https://shop.example.com."
    raise Refused("bad_origin", message, field="origins")
