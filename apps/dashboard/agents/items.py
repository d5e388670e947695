"""Changes one of a draft's rules or tasks. They go by position, so the draft has to be as the page saw it."""

from typing import Any

import msgspec
from django.http import HttpRequest

from apps.agents.drafts.editing import save_agent
from apps.agents.models import Agent
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest
from apps.dashboard.agents.posted import read_number


def find_position(request: HttpRequest, items: list[Any]) -> int | None:
    """Of the one whose `number` is in the address. None for a new one."""
    if "number" not in request.GET:
        return None
    positions = {str(position + 1): position for position in range(len(items))}
    if request.GET["number"] not in positions:
        raise Refused("not_found", "That is no longer in the draft.", status=404)
    return positions[request.GET["number"]]


def put_item(request: MemberRequest, agent: Agent, field: str, position: int | None, item: Any) -> None:
    items = list(getattr(agent, field))
    # Through JSON, as it will be read back.
    item = msgspec.json.decode(msgspec.json.encode(item))
    if position is None:
        # Adding to the end undoes nobody's edit, however old the page is.
        _save(request, agent, field, [*items, item], agent.revision)
    else:
        items[position] = item
        _save(request, agent, field, items, read_number(request, "revision"))


def remove_item(request: MemberRequest, agent: Agent, field: str) -> None:
    number = read_number(request, "number")
    items = [item for own, item in enumerate(getattr(agent, field), 1) if own != number]
    _save(request, agent, field, items, read_number(request, "revision"))


def _save(request: MemberRequest, agent: Agent, field: str, items: list[Any], revision: int) -> None:
    save_agent(agent=Agent.objects.get(pk=agent.pk), actor=request.user, revision=revision, **{field: items})
