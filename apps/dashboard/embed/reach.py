"""The table of what anonymous and signed visitors can use."""

from collections import defaultdict
from dataclasses import dataclass

from apps.agents.embeds.reach import Needs, find_needs
from apps.agents.embeds.requirements import explain_shut, find_shut
from apps.agents.models import Deployment, Embed
from apps.agents.releases.offers import Offer
from apps.agents.releases.runtime import load_release
from apps.agents.specs import SkillSpec
from apps.core.secrets.versions import pick_stand_ins

MAX_SHOWN_COMMANDS = 25


@dataclass(frozen=True, slots=True)
class CommandReach:
    offer: Offer
    # For each audience, "" if it cannot use the command, and otherwise on what terms it can.
    anonymous: str
    signed: str


@dataclass(frozen=True, slots=True)
class SkillReach:
    skill: SkillSpec
    commands: list[CommandReach]
    unshown: int
    # Those of the workspace's that a visitor's calls are made with.
    secrets: list[str]
    # Why the widget keeps commands shut that the audience would open.
    why_shut: str


def list_reach(embed: Embed, deployment: Deployment) -> list[SkillReach]:
    runtime = load_release(deployment.live_release)
    needs, shut = find_needs(embed, runtime), find_shut(embed, deployment, runtime)
    reasons = explain_shut(shut, runtime.offers)
    closed = [
        runtime.find_withheld(audience, embed.agent.switched_off).union(shut) for audience in ("anonymous", "signed")
    ]
    commands = defaultdict(list)
    for name, offer in runtime.offers.items():
        if not offer.command.is_internal:
            terms = _describe_terms(name, needs)
            anonymous = "" if name in closed[0] or terms else "Yes"
            signed = "" if name in closed[1] else terms or "Yes"
            commands[offer.skill.name].append(CommandReach(offer, anonymous, signed))
    return [
        SkillReach(
            skill,
            commands[skill.name][:MAX_SHOWN_COMMANDS],
            len(commands[skill.name][MAX_SHOWN_COMMANDS:]),
            [name for name in skill.tool.secret_names if not pick_stand_ins([name], embed.visitor_secrets)],
            reasons.get(skill.name, ""),
        )
        for skill in runtime.spec.skills
    ]


def _describe_terms(command: str, needs: Needs) -> str:
    terms = [*needs.claims.get(command, {}), *(["API token"] if command in needs.api_token else [])]
    return f"With their own {' and '.join(terms)}" if terms else ""
