"""Which of an agent's commands a visitor of its widget can use."""

from dataclasses import dataclass
from functools import lru_cache

from apps.agents.models import Embed
from apps.agents.releases.runtime import Runtime
from apps.core.errors import Refused


@dataclass(frozen=True, slots=True)
class Needs:
    """What commands must be given by a signed token. Without it they are closed, whatever their audience."""

    # By command, then argument.
    claims: dict[str, dict[str, str]]
    api_token: frozenset[str]


def find_needs(embed: Embed, runtime: Runtime) -> Needs:
    """Refuses a setting that matches nothing: after a rename, it would leave a command open to anyone's data."""
    return _find_needs(runtime, tuple(embed.claims.items()), frozenset(embed.visitor_secrets))


@lru_cache(maxsize=256)
def _find_needs(runtime: Runtime, mapping: tuple[tuple[str, str], ...], secrets: frozenset[str]) -> Needs:
    claims: dict[str, dict[str, str]] = {}
    # A bare name comes first, so that `command.argument` beats it.
    for target, claim in sorted(mapping, key=lambda pair: len(pair[0])):
        takers = [
            (offer.name, argument)
            for offer in runtime.offers.values()
            for argument in offer.command.parameters.get("properties", {})
            if target in (argument, f"{offer.name}.{argument}")
        ]
        if not takers:
            message = f"No command of the deployed release has an argument named {target}."
            raise Refused("embed_outdated", message, field="claims", status=409)
        for command, argument in takers:
            claims.setdefault(command, {})[argument] = claim
    if unused := secrets.difference(*(skill.tool.secret_names for skill in runtime.spec.skills)):
        message = f"No skill of the deployed release uses a secret named {min(unused)}."
        raise Refused("embed_outdated", message, field="visitor_secrets", status=409)
    users = (offer.name for offer in runtime.offers.values() if secrets.intersection(offer.skill.tool.secret_names))
    return Needs(claims, frozenset(users))
