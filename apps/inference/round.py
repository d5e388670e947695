from dataclasses import dataclass

from apps.inference.catalogue import Catalogue, Offer
from apps.inference.conversation import Conversation, Stage
from apps.inference.servers import Model


@dataclass(frozen=True, slots=True, kw_only=True)
class Round:
    """What a strategy has to work with."""

    model: Model
    catalogue: Catalogue
    conversation: Conversation
    stages: list[Stage]
    # The shortlist: best first, or in the catalogue's order when it is the whole catalogue.
    offers: list[Offer]
    # How much of a prompt fits, with room left for the reply.
    room_bytes: int
    reply_tokens: int
