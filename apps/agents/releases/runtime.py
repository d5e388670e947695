"""What a turn needs of an agent, worked out once for each version and kept in the process."""

import json
from datetime import datetime
from functools import lru_cache

import msgspec
from django.db.models import QuerySet

from apps.agents.models import Agent, AgentRelease, Pin, Skill
from apps.agents.releases.fixed_arguments import index_targets
from apps.agents.releases.offers import Offer, list_offers
from apps.agents.specs import AUDIENCES, AgentSpec
from apps.core.database.versions import to_canonical_json
from apps.inference.conversation import Function
from apps.inference.routing.catalogue import Catalogue
from apps.tools.calling.paging.parameters import list_paging_parameters


class Runtime:
    def __init__(self, spec: AgentSpec, global_tool_ids: dict[str, int]) -> None:
        self.spec = spec
        # For the skills whose tool belongs to another workspace. By hash, since any draft can take another's name.
        self.global_tool_ids = global_tool_ids
        self.instructions = _write_instructions(spec)
        self.offers = list_offers(spec)
        offers = self.offers.values()
        self._catalogues: dict[tuple[str, ...], Catalogue] = {}
        self.catalogue = self.get_catalogue(tuple(o.name for o in offers if not o.command.is_internal))
        self.fixed_targets = index_targets(offers)
        self.fixed_only = {
            o.name: frozenset(names) for o in offers if (names := o.skill.fixed_only.get(o.command.name))
        }
        self._names_by_switch = {offer.switch: offer.name for offer in offers}
        self._closed_to = {
            audience: frozenset(o.name for o in offers if AUDIENCES.index(o.skill.audience) > rank)
            for rank, audience in enumerate(AUDIENCES)
        }

    def get_catalogue(self, names: tuple[str, ...]) -> Catalogue:
        if names not in self._catalogues:
            offers = (self.offers[name] for name in names)
            self._catalogues[names] = Catalogue([_to_function(offer) for offer in offers])
        return self._catalogues[names]

    def find_withheld(self, audience: str, switched_off: list[str]) -> frozenset[str]:
        """The commands that this visitor may not use just now."""
        off = {self._names_by_switch[switch] for switch in switched_off if switch in self._names_by_switch}
        return self._closed_to[audience] | off if off else self._closed_to[audience]

    def find_closed_by(self, newer: "Runtime", audience: str) -> frozenset[str]:
        """Its commands that `newer` lacks, keeps from this audience, or lets the model fill differently."""
        still_open = newer.offers.keys() - newer.find_withheld(audience, [])
        return frozenset(
            n for n in self.offers if n not in still_open or self.fixed_only.get(n) != newer.fixed_only.get(n)
        )


def load_release(release: AgentRelease) -> Runtime:
    """Reads the release's content only the first time, so the row can come with that column deferred."""
    return _load_release(release.pk, release.created_at)


def load_draft(agent: Agent) -> Runtime:
    global_tool_ids = tuple(_find_global_tools(agent.skills.all(), agent.workspace_id).items())
    return load_spec(agent.workspace_id, to_canonical_json(agent.read_draft()), global_tool_ids)


@lru_cache(maxsize=16)
def load_spec(workspace_id: int, content: str, global_tool_ids: tuple[tuple[str, int], ...] = ()) -> Runtime:
    """`workspace_id` is there to key the cache, so that no two workspaces share a shortlist."""
    return Runtime(msgspec.convert(json.loads(content), AgentSpec), dict(global_tool_ids))


# The time is in the key because an id can come round again, after a rollback or a restored backup.
@lru_cache(maxsize=256)
def _load_release(release_id: int, created_at: datetime) -> Runtime:
    release = AgentRelease.objects.get(pk=release_id)
    return Runtime(release.spec, _find_global_tools(release.pins.all(), release.workspace_id))


def _find_global_tools(uses: QuerySet[Skill] | QuerySet[Pin], workspace_id: int) -> dict[str, int]:
    foreign = uses.filter(release__tool__isnull=False).exclude(release__workspace=workspace_id)
    return dict(foreign.values_list("release__sha256", "release__tool"))


def _to_function(offer: Offer) -> Function:
    command, paging = offer.command, list_paging_parameters(offer.command)
    return Function(offer.name, offer.description, command.parameters, command.examples, paging, command.is_write)


def _write_instructions(spec: AgentSpec) -> str:
    sections = [spec.instructions.strip()]
    for heading, items in (("Your goals:", spec.targets), ("Rules you must always follow:", spec.constraints)):
        if items:
            sections.append("\n- ".join((heading, *items)))
    return "\n\n".join(filter(None, sections))
