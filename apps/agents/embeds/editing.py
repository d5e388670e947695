"""Sets up an agent's widget."""

import secrets
from typing import Any

from django.db import transaction

from apps.agents.deployments.endpoints import as_deployed
from apps.agents.deployments.environments import find_live_deployment
from apps.agents.embeds.reach import find_needs
from apps.agents.models import Deployment, Embed
from apps.agents.releases.runtime import load_release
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


@transaction.atomic
def save_embed(*, embed: Embed, actor: Actor, **fields: Any) -> Embed:
    """Sets `fields` on `embed`, which may be a new `Embed(agent=..., environment=...)`.

    `visitor_secrets` is a part of what `list_replaceable_secrets` gives now. So, like any secret, a visitor's
    token does not follow a tool to another host until someone saves that choice again.
    """
    embed.workspace_id = embed.agent.workspace_id
    if embed.pk:
        # Read afresh, or saving a colour could bring back a signing secret that was just retired.
        embed.refresh_from_db(from_queryset=Embed.objects.select_for_update())
    for name, value in fields.items():
        setattr(embed, name, value)
    embed.origins = list(dict.fromkeys(map(_read_origin, embed.origins)))
    if fields.get("claims") or fields.get("visitor_secrets"):
        find_needs(embed, load_release(find_live_deployment(embed.agent, embed.environment).live_release))
    save_valid(embed)
    record_event("embed.saved", actor=actor, subject=embed, changed=sorted(fields))
    return embed


def rotate_signing_secret(*, embed: Embed, actor: Actor) -> str:
    """Returns the new secret. The one before works until it is retired, so that the site has time to change over."""
    secret = secrets.token_urlsafe(32)
    save_embed(embed=embed, actor=actor, signing_secret=encrypt(secret), previous_signing_secret=embed.signing_secret)
    return secret


@transaction.atomic
def delete_embed(*, embed: Embed, actor: Actor) -> None:
    record_event("embed.deleted", actor=actor, subject=embed)
    embed.delete()


def list_replaceable_secrets(deployment: Deployment) -> dict[str, list[str]]:
    """The secrets that a visitor's own token can stand in for, each with the origins that it is sent to."""
    found: dict[str, set[str]] = {}
    for skill in load_release(deployment.live_release).spec.skills:
        origins = secret_origins(as_deployed(skill.tool, deployment))
        for credential in skill.tool.credentials:
            if credential.secret and credential.kind not in OAUTH_KINDS:
                found.setdefault(strip_version(credential.secret), set()).update(origins[credential.secret])
    return {name: sorted(origins) for name, origins in found.items()}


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
