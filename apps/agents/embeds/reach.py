"""Which of an agent's commands a visitor of its widget can use."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from apps.agents.models import Embed
from apps.agents.releases.runtime import Runtime
from apps.core.errors import Refused
from apps.core.secrets.versions import pick_stand_ins


@dataclass(frozen=True, slots=True)
class Needs:
    """What commands must be given by a signed token. Without it they are closed, whatever their audience."""

    # By command, then argument.
    claims: dict[str, dict[str, str]]
    api_token: frozenset[str]
    # Commands that no token opens.
    closed: frozenset[str] = frozenset()
    # The embed's field and a message, if one of its settings matches nothing.
    mismatch: tuple[str, str] | None = None


# Each embed's settings and what they need, for as long as the runtime itself is remembered.
_matches: WeakKeyDictionary[Runtime, dict[int, tuple[tuple, Needs]]] = WeakKeyDictionary()


def check_settings(embed: Embed, runtime: Runtime) -> None:
    """Refuses a setting that matches nothing."""
    if mismatch := find_needs(embed, runtime).mismatch:
        raise Refused("embed_outdated", mismatch[1], field=mismatch[0], status=409)


def find_outlived_needs(embed: Embed, runtime: Runtime, live: Runtime) -> Needs:
    """For a conversation on a release that `live` has replaced. A command that the two guard differently is closed."""
    old, new = find_needs(embed, runtime), find_needs(embed, live)
    differing = {name for name in {*old.claims, *new.claims} if old.claims.get(name) != new.claims.get(name)}
    return replace(old, closed=frozenset(differing | (old.api_token ^ new.api_token)) & frozenset(runtime.offers))


def find_needs(embed: Embed, runtime: Runtime) -> Needs:
    """A setting that matches nothing needs nothing here. `find_shut` shuts what it was meant for."""
    key = tuple(embed.claims.items()), frozenset(embed.visitor_secrets)
    known = _matches.setdefault(runtime, {})
    if known.get(embed.pk, (None,))[0] != key:
        known[embed.pk] = key, _find_needs(runtime, *key)
    return known[embed.pk][1]


def _find_needs(runtime: Runtime, mapping: tuple[tuple[str, str], ...], secrets: frozenset[str]) -> Needs:
    claims: dict[str, dict[str, str]] = {}
    mismatch = None
    # A bare name comes first, so that `command.argument` beats it.
    for target, claim in sorted(mapping, key=lambda pair: len(pair[0])):
        takers = [
            (offer.name, argument)
            for offer in runtime.offers.values()
            for argument in offer.command.parameters.get("properties", {})
            if target in (argument, f"{offer.name}.{argument}")
        ]
        if not takers:
            mismatch = mismatch or ("claims", f"No command has an argument named {target}.")
        for command, argument in takers:
            claims.setdefault(command, {})[argument] = claim
    replaced = {
        s.name: pick_stand_ins(s.tool.secret_names, {name: name for name in secrets}) for s in runtime.spec.skills
    }
    if unused := secrets.difference(*(names.values() for names in replaced.values())):
        mismatch = mismatch or (
            "visitor_secrets",
            f"No skill uses a secret named {min(unused)}.",
        )
    users = (offer.name for offer in runtime.offers.values() if replaced[offer.skill.name])
    return Needs(claims, frozenset(users), mismatch=mismatch)
