from typing import NamedTuple

from apps.tools.kinds.openapi.document import Node
from apps.tools.specs import Placement


class Argument(NamedTuple):
    name: str
    schema: Node
    placement: Placement
    is_required: bool


def name_arguments(arguments: list[Argument]) -> dict[str, Argument]:
    """The first to ask for a name gets it. Any other has its location put in front: `id`, then `body_id`."""
    wanted = {argument.name for argument in arguments}
    named: dict[str, Argument] = {}
    for argument in arguments:
        name = argument.name
        while name in named or (name != argument.name and name in wanted):
            name = f"{argument.placement.location}_{name}"
        named[name] = argument
    return named
