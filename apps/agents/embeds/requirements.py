"""Keeps a command shut to visitors once the widget setting that kept each to their own data is gone.

A skill's audience is in the release, and those settings are not, so the two can part: in another workspace, with a new
widget, or after a rename. An environment therefore remembers each setting that it loses, until someone lets it go.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from apps.agents.embeds.specs import Requirement
from apps.agents.models import Agent, Deployment, Embed
from apps.agents.releases.offers import Offer, list_offers
from apps.agents.releases.runtime import Runtime
from apps.agents.specs import AgentSpec
from apps.core.embeddings.words import spell_out
from apps.core.secrets.versions import pick_stand_ins

CLAIM, SECRET, REVIEW = Requirement.__struct_fields__
# In place of an argument, for a new command in which no claim has been given one yet.
ANY_ARGUMENT = "*"


class Guard(NamedTuple):
    """One setting, as it bears on one skill."""

    skill: str
    kind: str
    # "command.argument", or a secret's name.
    name: str = ""

    @property
    def place(self) -> tuple[str, str]:
        """The skill and command that are shut without it. The command is empty for all of the skill's."""
        return self.skill, self.name.partition(".")[0] if self.kind == CLAIM else ""

    @property
    def argument(self) -> str:
        return self.name.partition(".")[2] if self.kind == CLAIM else ""

    def __str__(self) -> str:
        if self.argument == ANY_ARGUMENT:
            return f"a claim for the new command {self.place[1]}"
        words = {CLAIM: "a claim that fixes {}", SECRET: "the visitor's own token in place of {}"}
        return words.get(self.kind, "the settings that its file left out").format(self.name)


# One of a widget's: CLAIM or SECRET, and the argument or secret that it names.
Setting = tuple[str, str]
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


def find_guards_after(deployment: Deployment, spec: AgentSpec) -> set[Guard]:
    """What it has to remember once it runs `spec`, which may rename what the widget guards, or add to it."""
    stored = read_stored_guards(deployment)
    if not deployment.release:
        return stored
    embed = deployment.agent.embeds.filter(environment=deployment.environment).first() or Embed()
    before = list_guards(embed, [deployment.release.spec])
    if not (before or stored):
        return stored
    offers, after = list_offers(spec), list_guards(embed, [spec])
    lost, unmatched = before - after, _list_unmatched(embed, offers)
    # One that shuts nothing still says why a setting matches nothing.
    guards = stored.union(
        *find_shut_by(lost, offers).values(), (g for g in lost if any(_is_set_by(g, each) for each in unmatched))
    )
    running = [release.spec for release in (deployment.release, deployment.canary_release) if release]
    known = {(offer.skill.name, offer.command.name) for each in running for offer in list_offers(each).values()}
    new = [o for o in offers.values() if (o.skill.name, o.command.name) not in known and not o.command.is_internal]

    # What is gone may be back under another name, without the argument or secret that a setting guarded.
    shutting = set().union(*find_shut_by(guards - after, offers).values())
    stray = [each for each in unmatched if not any(_is_set_by(guard, each) for guard in shutting)]
    guards.update(*(_spread(each, new, ANY_ARGUMENT) for each in stray))
    claimed = {guard.skill for guard in before | stored if guard.kind == CLAIM}
    if {guard.skill for guard in before if guard.kind == CLAIM} - {skill.name for skill in spec.skills}:
        claimed |= {skill.name for skill in spec.skills} - {skill for skill, _ in known}
    guarded = {guard.place for guard in after}
    guards |= {
        Guard(offer.skill.name, CLAIM, f"{offer.command.name}.{ANY_ARGUMENT}")
        for offer in new
        if offer.skill.name in claimed and (offer.skill.name, offer.command.name) not in guarded
    }
    guards |= _list_respelt(new, embed.claims)
    return drop_replaced(guards, {guard for guard in after - before if guard.place in known}, [spec])


def drop_replaced(guards: set[Guard], gained: set[Guard], specs: Iterable[AgentSpec]) -> set[Guard]:
    """Lets a command's claims for arguments that `specs` lack go, once it has gained as many for those that it has."""
    present = {
        (offer.skill.name, f"{offer.command.name}.{argument}")
        for spec in specs
        for offer in list_offers(spec).values()
        for argument in offer.command.parameters.get("properties", {})
    }
    absent = {guard for guard in guards if guard.kind == CLAIM and (guard.skill, guard.name) not in present}
    lacking, supplied = Counter(g.place for g in absent), Counter(g.place for g in gained if g.kind == CLAIM)
    return guards - {guard for guard in absent if supplied[guard.place] >= lacking[guard.place]}


def find_shut(embed: Embed, deployment: Deployment | None, runtime: Runtime, *, is_outlived: bool = False) -> Shut:
    """`is_outlived` is for a release that the widget's settings are no longer meant for."""
    if not (deployment and (deployment.requires or embed.claims or embed.visitor_secrets)):
        return {}
    key = deployment.requires, list(embed.claims), list(embed.visitor_secrets), is_outlived
    known = _known.setdefault(runtime, {})
    if known.get(embed.pk, (None,))[0] != key:
        stored, offers = read_stored_guards(deployment), runtime.offers
        lacking = stored.difference(_match(offers, embed.claims, embed.visitor_secrets))
        for setting in () if is_outlived else _list_unmatched(embed, offers):
            # With no record of what it guarded, that can be any command.
            if not any(_is_set_by(guard, setting) for guard in stored):
                lacking |= _spread(setting, offers.values(), setting[1].rpartition(".")[2])
        known[embed.pk] = key, find_shut_by(lacking, offers)
    return known[embed.pk][1]


def find_shut_by(lacking: Iterable[Guard], offers: Mapping[str, Offer]) -> Shut:
    """A claim shuts its command, also if that no longer has the argument. Any other shuts its whole skill."""
    places = defaultdict(list)
    for guard in sorted(lacking):
        places[guard.place].append(guard)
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


def _list_respelt(offers: Iterable[Offer], targets: Collection[str]) -> set[Guard]:
    """For arguments that differ from a fixed one only in spelling, as `customerId` does from `customer_id`."""
    fixed = {spell_out(target) for target in targets if "." not in target}
    return {
        Guard(offer.skill.name, CLAIM, f"{offer.command.name}.{argument}")
        for offer in offers
        for argument in offer.command.parameters.get("properties", {})
        if fixed and spell_out(argument) in fixed and argument not in targets
        if f"{offer.name}.{argument}" not in targets
    }


def _list_unmatched(embed: Embed, offers: Mapping[str, Offer]) -> list[Setting]:
    claims = [(CLAIM, target) for target in embed.claims if not any(_match(offers, [target], ()))]
    return claims + [(SECRET, name) for name in embed.visitor_secrets if not any(_match(offers, (), [name]))]


def _is_set_by(guard: Guard, setting: Setting) -> bool:
    kind, name = setting
    return guard.kind == kind and (f".{name}".endswith(f".{guard.argument}") if kind == CLAIM else name == guard.name)


def _spread(setting: Setting, offers: Iterable[Offer], argument: str) -> set[Guard]:
    """Guards for those of `offers` that a setting which matches nothing could have been meant for."""
    kind, name = setting
    if kind == SECRET:
        return {Guard(offer.skill.name, SECRET, name) for offer in offers if offer.skill.tool.credentials}
    takers = (offer for offer in offers if offer.command.parameters.get("properties"))
    return {Guard(offer.skill.name, CLAIM, f"{offer.command.name}.{argument}") for offer in takers}


def _describe(skill: str, guards: list[Guard]) -> str:
    named = " and ".join(map(str, guards[:3])) + (f", and {len(guards) - 3} more" if guards[3:] else "")
    return f"The widget keeps commands of {skill} shut, since it lacks {named}."
