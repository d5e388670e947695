"""Charges for a turn whose process died, and took the count of its tokens with it."""

from itertools import islice

from apps.core.database.statements import update_row
from apps.inference.routing.native import SHORTLIST_SIZE
from apps.inference.text import estimate_tokens, to_json
from apps.sessions.models import Channel, Turn
from apps.sessions.reports.recounts import note_change
from apps.sessions.starting import load_runtime
from apps.sessions.turns.history import read_history
from apps.sessions.turns.limits import charge_tokens


def charge_lost_turn(turn: Turn) -> None:
    """As one request to the model, made of what was stored."""
    # An MCP client names its command, so no model is asked.
    if turn.session.channel == Channel.MCP:
        return
    runtime = load_runtime(turn.session)
    offered = (runtime.catalogue.get_listing(name) for name in islice(runtime.catalogue.functions, SHORTLIST_SIZE))
    said = (text for exchange in read_history(turn) for text in (exchange.message, exchange.answer))
    prompt = estimate_tokens(
        runtime.instructions, *(bytes(each.tool.definition) for each in offered), *said, turn.message
    )
    completion = estimate_tokens(turn.answer, *(to_json(call.arguments) for call in turn.chosen_calls))
    turn.prompt_tokens += prompt
    turn.completion_tokens += completion
    update_row(turn, ("prompt_tokens", "completion_tokens"))
    note_change(turn)
    charge_tokens(turn.session, prompt + completion)
