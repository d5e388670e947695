from dataclasses import dataclass

from apps.inference.conversation import Conversation, Stage
from apps.inference.routing.catalogue import Catalogue
from apps.inference.servers.endpoints import Model


@dataclass(frozen=True, slots=True, kw_only=True)
class Round:
    """What a strategy has to work with."""

    model: Model
    catalogue: Catalogue
    conversation: Conversation
    stages: list[Stage]
    # How much of a prompt fits, with room left for the reply.
    room_bytes: int
    reply_tokens: int
    # False when only the calls are of interest.
    wants_text: bool
