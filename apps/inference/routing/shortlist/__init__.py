"""Picks the few functions that a model is shown."""

import time
from collections.abc import Sequence

from apps.inference.conversation import Conversation, Exchange, Stage
from apps.inference.routing.catalogue import Catalogue, Listing

RECENT_TURNS = 2


def shortlist(
    catalogue: Catalogue, conversation: Conversation, size: int, stages: list[Stage], max_gap: float = float("inf")
) -> list[Listing]:
    """A catalogue of up to `size` functions whole and in its own order, or else the best of it.

    Those that score `max_gap` below the best are left out. The help pages, and those called lately, are always in.
    """
    started, withheld, details = time.perf_counter(), conversation.withheld, {}
    if len(catalogue.functions) - len(withheld & catalogue.functions.keys()) <= size:
        names = [name for name in catalogue.functions if name not in withheld]
    else:
        scores = rank(catalogue, conversation, size)
        least = max(scores.values()) - max_gap
        best = [name for name, score in scores.items() if score >= least]
        wanted = dict.fromkeys((catalogue.knowledge, *_list_recent(conversation)))
        recent = [name for name in wanted if name in catalogue.functions and name not in withheld][: size // 2]
        names = [name for name in best if name not in recent][: size - len(recent)] + recent
        names.sort(key=lambda name: -scores.get(name, least))
        details = {"scores": {name: round(scores[name], 3) for name in names if name in scores}}
    ms = round((time.perf_counter() - started) * 1000)
    traced = {"shortlist": names, **details}
    # A turn's rounds mostly agree, and an open stream holds the stages of them all.
    traced = next((stage.details for stage in stages if stage.details == traced), traced)
    stages.append(Stage(name="shortlist", ms=ms, details=traced))
    return [catalogue.get_listing(name, conversation.fixed.get(name, frozenset())) for name in names]


def rank(catalogue: Catalogue, conversation: Conversation, count: int) -> dict[str, float]:
    """The names and scores of the best functions for the conversation as it stands, best first."""
    if not catalogue.functions:
        return {}
    earlier, called = _describe_context(conversation.history)
    scores = catalogue.get_index().rank(
        conversation.current.message, earlier, count + len(conversation.withheld), called
    )
    return dict([(name, score) for name, score in scores.items() if name not in conversation.withheld][:count])


def _describe_context(history: Sequence[Exchange]) -> tuple[list[str], str]:
    """The messages that the visitor may be following up, and the function that they led to."""
    if history and history[-1].steps:
        return [history[-1].message], history[-1].steps[-1].name
    # The bot may have been asking for details, one after another.
    return [exchange.message for exchange in history[-RECENT_TURNS:]], ""


def _list_recent(conversation: Conversation) -> list[str]:
    exchanges = [*conversation.history[-RECENT_TURNS:], conversation.current]
    return list(dict.fromkeys(step.name for exchange in reversed(exchanges) for step in reversed(exchange.steps)))
