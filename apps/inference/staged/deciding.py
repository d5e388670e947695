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
from apps.inference.staged.evidence import is_identifier, list_stems
from apps.inference.staged.filling import Filled, fill, narrow_schema
from apps.inference.staged.prompts import NONE, answer_messages, choice_messages, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import spell_out

SHORTLIST_SIZE = 8
MAX_SCORE_GAP = 0.25
MIN_FIT = 0.25
MIN_ANSWERED = 0.4
MIN_ANSWERED_BY_SEARCH = 0.8
CHOOSE = "Which function does the request need? Reply with its name in quotes."
CHOOSE_NEXT = "Which function is needed next? Reply with its name in quotes."
CHOOSE_LOOKUP = "Which function can look up the {name} for this request? Reply with its name in quotes."
FITS = "Is this the right function for the request, even if details are missing? Answer yes or no."
ANSWERED = "Does the data cover everything in the request? Answer yes or no."
# Many chats open and close with one, and the stages would take seconds to find that it needs no call.
GREETING = re.compile(
    r"\W{0,9}(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks|thank you|(?:good)?bye)(?: there)?\W{0,9}",
    re.IGNORECASE,
)
SEARCH = re.compile(r"\b(?:search|find|list)\b")


def respond(round_: Round) -> Iterator[str | Choice]:
    conversation = round_.conversation
    offer = _choose(round_)
    filled = offer and _fill_or_look_up(round_, offer)
    if filled and (choices := drop_repeats(filled.choices, conversation)):
        yield from choices
    elif round_.wants_text and filled and not filled.choices and not conversation.current.steps:
        yield ask_visitor(round_, filled.missing)
    elif round_.wants_text:
        yield from answer(round_, filled.missing if filled else [])


def _choose(round_: Round) -> Offer | None:
    conversation = round_.conversation
    steps = conversation.current.steps
    if not conversation.may_call or (steps and steps[-1].outcome != "done"):
        return None
    if GREETING.fullmatch(conversation.current.message):
        return None
    offers = shortlist(round_.catalogue, conversation, SHORTLIST_SIZE, round_.stages, MAX_SCORE_GAP)
    if not offers:
        return None
    if steps and _is_answered(round_, offers):
        return None
    is_obvious = len(offers) == 1 and not conversation.history
    offer = offers[0] if is_obvious else _pick(round_, offers, CHOOSE_NEXT if steps else CHOOSE)
    if offer is None or offer.function.name in conversation.instructions or _leads_on(offer.function.name, offers):
        return offer
    # Given a list, a small model picks whatever is on the same subject. Asked about one function, it can tell.
    messages = function_messages(round_, offer, narrow_schema(offer, conversation), FITS)
    return offer if ask_how_likely(round_, "confirm", messages) >= MIN_FIT else None


def _is_answered(round_: Round, offers: Sequence[Offer]) -> bool:
    least = MIN_ANSWERED_BY_SEARCH if _leads_on(round_.conversation.current.steps[-1].name, offers) else MIN_ANSWERED
    # This shares its prefix with the answer, so the results are read once.
    return ask_how_likely(round_, "review", answer_messages(round_, ANSWERED)) >= least


def _leads_on(name: str, offers: Sequence[Offer]) -> bool:
    """A search may not do what was asked, yet find the id for a function that does."""
    needed = (each for offer in offers if offer.function.name != name for each in offer.outline["required"])
    return bool(SEARCH.search(spell_out(name))) and any(map(is_identifier, needed))


def _pick(round_: Round, offers: Sequence[Offer], question: str) -> Offer | None:
    schema = {"type": "string", "enum": list(dict.fromkeys([*(offer.alias for offer in offers), NONE]))}
    alias = ask_for_json(round_, "choose", choice_messages(round_, offers, question), schema)
    return next((offer for offer in offers if offer.alias == alias), None)


def _fill_or_look_up(round_: Round, offer: Offer) -> Filled:
    """An id that is missing is searched for, before the visitor is asked for it."""
    filled = fill(round_, offer)
    needed = next(filter(is_identifier, filled.missing), None)
    if needed and not filled.choices and (search := _find_search(round_, offer, needed)):
        found = fill(round_, search)
        if drop_repeats(found.choices, round_.conversation):
            return found
    return filled


def _find_search(round_: Round, needy: Offer, name: str) -> Offer | None:
    words = spell_out(name) if " " in spell_out(name) else f"{spell_out(name)} for {spell_out(needy.function.name)}"
    wanted = replace(round_.conversation, history=(), current=Exchange(f"search for {words} by name"))
    searches = [
        offer
        for offer in shortlist(round_.catalogue, wanted, SHORTLIST_SIZE, round_.stages, MAX_SCORE_GAP)
        if SEARCH.search(spell_out(offer.function.name)) and name not in offer.outline["required"]
        if list_stems(words) & list_stems(offer.function.name) - list_stems("id for search find list")
    ]
    return _pick(round_, searches, CHOOSE_LOOKUP.format(name=words)) if searches else None
