"""Keeps a command shut to visitors once the widget setting that kept each to their own data is gone.

A skill's audience is in the release, and those settings are not, so the two can part: in another workspace, with a new
widget, or after a rename. An environment therefore remembers each setting that it loses, until someone lets it go.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from apps.agents.embeds.specs import Requirement
from apps.agents.models import Agent, Deployment, Embed
from apps.agents.releases.offers import Offer, list_offers
from apps.agents.releases.runtime import Runtime
from apps.agents.specs import AgentSpec
from apps.core.secrets.versions import pick_stand_ins

CLAIM, SECRET, REVIEW = Requirement.__struct_fields__


class Guard(NamedTuple):
    """One setting, as it bears on one skill."""

    skill: str
    kind: str
    # "command.argument", or a secret's name.
    name: str = ""

    def __str__(self) -> str:
        words = {CLAIM: "a claim that fixes {}", SECRET: "the visitor's own token in place of {}"}
        return words.get(self.kind, "the settings that its file left out").format(self.name)


# By the name of each command that is shut, what it lacks.
Shut = dict[str, list[Guard]]

# Each embed's settings and what they leave shut, for as long as the runtime itself is kept.
_known: WeakKeyDictionary[Runtime, dict[int, tuple[tuple, Shut]]] = WeakKeyDictionary()


def list_guards(embed: Embed | None, specs: Iterable[AgentSpec]) -> set[Guard]:
    """What the widget's settings do to these versions of its agent."""
    if not (embed and (embed.claims or embed.visitor_secrets)):
        return set()
    return {guard for spec in specs for guard in _match(list_offers(spec), embed.claims, embed.visitor_secrets)}


def list_versions(agent: Agent, environment: str) -> Iterable[AgentSpec]:
    """Those that the environment runs, and the draft for the next one. Read only as they are asked for."""
    if deployment := agent.deployments.filter(environment=environment).first():
        yield from (release.spec for release in (deployment.release, deployment.canary_release) if release)
    yield agent.read_draft()


def list_required(agent: Agent, environment: str) -> set[Guard]:
    """What the environment remembers, and what its widget does now."""
    deployment = agent.deployments.filter(environment=environment).first()
    embed = agent.embeds.filter(environment=environment).first()
    return read_stored_guards(deployment) | list_guards(embed, list_versions(agent, environment))


def read_stored_guards(deployment: Deployment | None) -> set[Guard]:
    if not (deployment and deployment.requires):
        return set()
    return to_guards(msgspec.convert(deployment.requires, dict[str, Requirement]))


def store_guards(deployment: Deployment, guards: Iterable[Guard]) -> None:
    """In place of what it remembered. `deployment` must be locked."""
    if (requires := msgspec.json.decode(msgspec.json.encode(to_requirements(guards)))) != deployment.requires:
        deployment.requires = requires
        deployment.save(update_fields=["requires"])


def store_lost_guards(deployment: Deployment, spec: AgentSpec) -> None:
    """Before it runs `spec`, which may have renamed an argument or a secret that the widget guards."""
    embed = deployment.agent.embeds.filter(environment=deployment.environment).first()
    if before := list_guards(embed, (release.spec for release in [deployment.release] if release)):
        shut = find_shut_by(before - list_guards(embed, [spec]), list_offers(spec))
        store_guards(deployment, read_stored_guards(deployment).union(*shut.values()))


def find_shut(embed: Embed, deployment: Deployment | None, runtime: Runtime) -> Shut:
    if not (deployment and deployment.requires):
        return {}
    key, known = (deployment.requires, list(embed.claims), list(embed.visitor_secrets)), _known.setdefault(runtime, {})
    if known.get(embed.pk, (None,))[0] != key:
        lacking = read_stored_guards(deployment).difference(_match(runtime.offers, embed.claims, embed.visitor_secrets))
        known[embed.pk] = key, find_shut_by(lacking, runtime.offers)
    return known[embed.pk][1]


def find_shut_by(lacking: Iterable[Guard], offers: Mapping[str, Offer]) -> Shut:
    """A claim shuts its command, also if that no longer has the argument. Any other shuts its whole skill."""
    places = defaultdict(list)
    for guard in sorted(lacking):
        places[guard.skill, guard.name.partition(".")[0] if guard.kind == CLAIM else ""].append(guard)
    return {
        name: guards
        for name, offer in offers.items()
        if (guards := places[offer.skill.name, offer.command.name] + places[offer.skill.name, ""])
    }


def explain_shut(shut: Shut, offers: Mapping[str, Offer]) -> dict[str, str]:
    """By skill, for those that visitors could otherwise use."""
    lacking: dict[str, dict[Guard, None]] = defaultdict(dict)
    for name, guards in shut.items():
        if (skill := offers[name].skill).audience != "server":
            lacking[skill.name] |= dict.fromkeys(guards)
    return {skill: _describe(skill, list(guards)) for skill, guards in lacking.items()}


def to_guards(requires: Mapping[str, Requirement]) -> set[Guard]:
    named = {Guard(s, kind, name) for s, r in requires.items() for kind in (CLAIM, SECRET) for name in getattr(r, kind)}
    return named | {Guard(skill, REVIEW) for skill, requirement in requires.items() if requirement.review}


def to_requirements(guards: Iterable[Guard]) -> dict[str, Requirement]:
    names: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for guard in sorted(guards):
        names[guard.skill][guard.kind].append(guard.name)
    return {skill: Requirement(tuple(n[CLAIM]), tuple(n[SECRET]), bool(n[REVIEW])) for skill, n in names.items()}


def _match(offers: Mapping[str, Offer], targets: Iterable[str], secrets: Iterable[str]) -> Iterable[Guard]:
    targets, replaced = set(targets), {name: name for name in secrets}
    for offer in offers.values():
        for argument in offer.command.parameters.get("properties", {}):
            if argument in targets or f"{offer.name}.{argument}" in targets:
                yield Guard(offer.skill.name, CLAIM, f"{offer.command.name}.{argument}")
    for skill in {offer.skill.name: offer.skill for offer in offers.values()}.values():
        yield from (Guard(skill.name, SECRET, s) for s in pick_stand_ins(skill.tool.secret_names, replaced).values())


def _describe(skill: str, guards: list[Guard]) -> str:
    named = " and ".join(map(str, guards[:3])) + (f", and {len(guards) - 3} more" if guards[3:] else "")
    return f"The widget keeps commands of {skill} shut, since it lacks {named}."
