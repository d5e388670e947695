"""Conversations that a browser holds, through an embed.

The browser proves on every request which conversation is its own and, if signed in, who it is. So a token
left behind in a shared browser opens nothing, and a change to the embed or the claims acts on the next request.
"""

from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

from django.core.signing import BadSignature, TimestampSigner
from django.db.models import Q

from apps.agents.deployments.environments import find_live_deployment
from apps.agents.embeds.reach import find_needs
from apps.agents.models import Embed
from apps.agents.releases.runtime import load_release
from apps.core.errors import Refused
from apps.core.secrets.values import OpenSecret
from apps.sessions.models import CallStatus, Channel, Session, TurnStatus
from apps.sessions.starting import load_runtime, open_sealed_secrets, seal_secrets, start_session
from apps.sessions.turns.limits import admit_session
from apps.sessions.visitors.identities import Identity

CONVERSATION_LIFE = timedelta(days=1)

_list_time_zones = cache(available_timezones)


def start_visit(*, embed: Embed, identity: Identity, client: str, time_zone: str) -> str:
    """Returns the conversation's token. `client` is a hash of the visitor's address."""
    admit_session(embed.workspace_id, f"id:{identity.visitor_id}" if identity.visitor_id else client)
    session = start_session(
        agent=embed.agent,
        channel=Channel.WIDGET,
        audience="signed" if identity.visitor_id else "anonymous",
        environment=embed.environment,
        visitor_id=identity.visitor_id,
        # A visitor can do nothing about the zone that their browser reports.
        time_zone=time_zone if time_zone in _list_time_zones() else "UTC",
        key_name=embed.key[:12],
        client="" if identity.visitor_id else client,
    )
    _grant(session, embed, identity)
    return _make_signer(embed).sign(str(session.pk))


def resume_visit(*, embed: Embed, identity: Identity, token: str) -> Session:
    session = _find_session(embed, token)
    if (session.visitor.external_id if session.visitor else "") != identity.visitor_id or _is_outdated(session, embed):
        raise _refuse_as_over()
    _grant(session, embed, identity)
    return session


def close_visit(*, embed: Embed, token: str) -> None:
    """Takes no identity, since the visitor has usually signed out by now."""
    session = _find_session(embed, token)
    session.turns.filter(status=TurnStatus.RUNNING).update(is_stop_requested=True)
    Session.unscoped.filter(pk=session.pk).update(is_closed=True)
    # A write that the visitor approved still needs their API token when a teammate gets to it.
    holders = Session.unscoped.filter(Q(pk=session.pk) | Q(origin=session)).exclude(sealed_secrets="")
    for holder in holders.exclude(turns__calls__status=CallStatus.NEEDS_TEAMMATE):
        # The names stay, good for no origin, so that the workspace's own secret never stands in.
        spent = {name: OpenSecret("[signed out]", ()) for name in open_sealed_secrets(holder)}
        Session.unscoped.filter(pk=holder.pk).update(sealed_secrets=seal_secrets(spent))


def _grant(session: Session, embed: Embed, identity: Identity) -> None:
    """Gives the session what the token vouches for, and closes the commands that need more."""
    runtime = load_runtime(session)
    needs = find_needs(embed, runtime)
    withheld = set(() if identity.api_token else needs.api_token)
    fixed = {}
    for name, claims in needs.claims.items():
        if all(claim in identity.claims for claim in claims.values()):
            key = f"{runtime.offers[name].skill.tool.kind}:{name}"
            fixed[key] = {argument: identity.claims[claim] for argument, claim in claims.items()}
        else:
            withheld.add(name)
    replaced = embed.visitor_secrets if identity.api_token else {}
    secrets = {name: OpenSecret(identity.api_token, tuple(origins)) for name, origins in replaced.items()}
    if (fixed, sorted(withheld), secrets) != (session.fixed_arguments, session.withheld, open_sealed_secrets(session)):
        session.fixed_arguments, session.withheld = fixed, sorted(withheld)
        session.sealed_secrets = seal_secrets(secrets)
        session.save(update_fields=["fixed_arguments", "withheld", "sealed_secrets"])


def _is_outdated(session: Session, embed: Embed) -> bool:
    """A conversation outlives its release, unless that would keep open what the deployed one has closed."""
    deployment = session.deployment
    if deployment and session.release_id in (deployment.release_id, deployment.canary_release_id):
        return False
    old, new = load_runtime(session), load_release(find_live_deployment(embed.agent, embed.environment).live_release)
    try:
        find_needs(embed, old)
    except Refused:
        return True
    was_open, is_open = (each.offers.keys() - each.find_withheld(session.audience, []) for each in (old, new))
    return not was_open <= is_open or any(old.fixed_only.get(n) != new.fixed_only.get(n) for n in was_open)


def _find_session(embed: Embed, token: str) -> Session:
    try:
        session_id = _make_signer(embed).unsign(token, max_age=CONVERSATION_LIFE)
        return Session.unscoped.for_turns().get(pk=session_id, is_closed=False)
    except (BadSignature, Session.DoesNotExist):
        raise _refuse_as_over() from None


def _make_signer(embed: Embed) -> TimestampSigner:
    return TimestampSigner(salt=f"conversation:{embed.key}")


def _refuse_as_over() -> Refused:
    return Refused("conversation_over", "This conversation has ended.", status=410)
