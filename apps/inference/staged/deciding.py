"""Decides between calling, asking and answering."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apps.inference.arguments import drop_repeats
from apps.inference.catalogue import Offer
from apps.inference.conversation import Choice, Exchange
from apps.inference.round import Round
from apps.inference.shortlist import shortlist
from apps.inference.staged.answering import answer, ask_visitor
from apps.inference.staged.filling import fill, narrow_schema
from apps.inference.staged.prompts import NONE, answer_messages, choice_messages, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import spell_out

SHORTLIST_SIZE = 8
MAX_SCORE_GAP = 0.25
MIN_FIT = 0.5
MIN_ANSWERED = 0.3
CHOOSE = "Which function does the request need? Reply with its name in quotes."
CHOOSE_NEXT = "Which function is needed next? Reply with its name in quotes."
CHOOSE_LOOKUP = "Which function can look up the {name} for this request? Reply with its name in quotes."
FITS = "Does this function do what the request asks for? Answer yes or no."
ANSWERED = "Do these results cover everything that I asked for? Answer yes or no."
IDENTIFIER = re.compile(r"\b(?:ids?|key|uuid|uris?|slug|sku)$")


def respond(round_: Round) -> Iterator[str | Choice]:
    offer, missing = _choose(round_), None
    if offer:
        choices, missing = _fill_or_look_up(round_, offer)
        if choices:
            yield from choices
            return
    if not round_.wants_text:
        return
    if offer and missing is not None and not round_.conversation.current.steps:
        yield ask_visitor(round_, missing)
    else:
        yield from answer(round_)


def _choose(round_: Round) -> Offer | None:
    conversation = round_.conversation
    steps = conversation.current.steps
    if not conversation.may_call or (steps and steps[-1].outcome != "done"):
        return None
    offers = shortlist(round_.catalogue, conversation, SHORTLIST_SIZE, round_.stages, MAX_SCORE_GAP)
    if not offers:
        return None
    if steps:
        # This shares its prefix with the answer, so the results are read once.
        is_answered = ask_how_likely(round_, "review", answer_messages(round_, ANSWERED)) >= MIN_ANSWERED
        return None if is_answered else _pick(round_, offers, CHOOSE_NEXT)
    offer = offers[0] if len(offers) == 1 else _pick(round_, offers, CHOOSE)
    if offer is None:
        return None
    messages = function_messages(round_, offer, narrow_schema(offer, conversation), FITS)
    return offer if ask_how_likely(round_, "confirm", messages) >= MIN_FIT else None


def _pick(round_: Round, offers: Sequence[Offer], question: str) -> Offer | None:
    schema = {"type": "string", "enum": list(dict.fromkeys([*(offer.alias for offer in offers), NONE]))}
    alias = ask_for_json(round_, "choose", choice_messages(round_, offers, question), schema)
    return next((offer for offer in offers if offer.alias == alias), None)


def _fill_or_look_up(round_: Round, offer: Offer) -> tuple[list[Choice], list[str] | None]:
    """The calls to make, or else what to ask for (None for nothing). An id that is missing is searched for first."""
    conversation = round_.conversation
    filled = fill(round_, offer, narrow_schema(offer, conversation))
    if filled.choices:
        return drop_repeats(filled.choices, conversation), None
    for name in filled.missing[:1]:
        if IDENTIFIER.search(words := spell_out(name)) and (lookup := _find_lookup(round_, offer, name, words)):
            found = fill(round_, lookup, narrow_schema(lookup, conversation))
            if choices := drop_repeats(found.choices, conversation):
                return choices, None
    return [], filled.missing


def _find_lookup(round_: Round, needy: Offer, name: str, words: str) -> Offer | None:
    subject = words if " " in words else f"{words} for {spell_out(needy.function.name)}"
    wanted = replace(round_.conversation, history=(), current=Exchange(f"search for {subject} by name"))
    offers = shortlist(round_.catalogue, wanted, SHORTLIST_SIZE, round_.stages, MAX_SCORE_GAP)
    offers = [offer for offer in offers if name not in offer.outline["required"]]
    return _pick(round_, offers, CHOOSE_LOOKUP.format(name=words)) if offers else None
