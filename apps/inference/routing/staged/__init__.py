"""One small question at a time, each held to a form, for models too small to call functions by themselves.

choose a function -> confirm that it fits -> fill its arguments -> drop those that were made up -> call or ask
"""

from collections.abc import Iterator

from apps.inference.conversation import Choice
from apps.inference.routing.arguments import drop_repeats
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.round import Round
from apps.inference.routing.staged.answering import answer, ask_visitor
from apps.inference.routing.staged.choosing import choose, choose_search
from apps.inference.routing.staged.evidence import is_identifier
from apps.inference.routing.staged.filling import Filled, fill


def respond(round_: Round) -> Iterator[str | Choice]:
    listing = choose(round_)
    filled = _fill_or_search(round_, listing) if listing else Filled()
    if choices := drop_repeats(filled.choices, round_.conversation):
        yield from choices
    elif not round_.wants_text:
        return
    elif listing and not round_.conversation.current.steps:
        yield ask_visitor(round_, filled.missing)
    else:
        yield from answer(round_, filled.missing)


def _fill_or_search(round_: Round, listing: Listing) -> Filled:
    """An id that is missing is searched for, before the visitor is asked for it."""
    filled = fill(round_, listing)
    needed = next(filter(is_identifier, filled.missing), None)
    if needed and not filled.choices and (search := choose_search(round_, listing, needed)):
        found = fill(round_, search)
        if drop_repeats(found.choices, round_.conversation):
            return found
    return filled
