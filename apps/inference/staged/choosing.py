"""Settles on the function to call next, if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from apps.inference.catalogue import Offer
from apps.inference.conversation import Exchange
from apps.inference.round import Round
from apps.inference.shortlist import rank, shortlist
from apps.inference.staged.evidence import is_greeting, is_identifier, is_search, list_stems
from apps.inference.staged.filling import narrow_schema
from apps.inference.staged.prompts import NONE, answer_messages, choice_messages, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import spell_out

SHORTLIST_SIZE = 8
# In the shortlist's scores: too far behind the best to be offered, and far enough ahead to need no choice.
MAX_GAP = 0.2
CLEAR_LEAD = 0.15
# How much better the shortlist's leader has to fit, to be called in place of the model's pick.
OVERRULE = 1.25
MIN_FIT = 0.3
MIN_SEARCH_FIT = 0.05
MIN_ANSWERED = 0.4
MIN_ANSWERED_BY_SEARCH = 0.8
MAX_USES = 2
CHOOSE = "Which function does the request need? Reply with its name in quotes."
CHOOSE_NEXT = "Which function is needed next? Reply with its name in quotes."
CHOOSE_SEARCH = "Which function can look up the {name} for this request? Reply with its name in quotes."
FITS = "Is this the right function for the request, even if details are missing? Answer yes or no."
ANSWERED = "Does the data cover everything in the request? Answer yes or no."


def choose(round_: Round) -> Offer | None:
    conversation = round_.conversation
    steps = conversation.current.steps
    if not conversation.may_call or (steps and steps[-1].outcome != "done"):
        return None
    # Many chats open and close with one, and the stages would take seconds to find that it needs no call.
    if is_greeting(conversation.current.message):
        return None
    offers = shortlist(round_.catalogue, conversation, SHORTLIST_SIZE, round_.stages, MAX_GAP)
    if not offers:
        return None
    return _choose_next(round_, offers) if steps else _choose_first(round_, offers)


def choose_search(round_: Round, needy: Offer, parameter: str) -> Offer | None:
    """A function that can find the id that `needy` lacks."""
    words = spell_out(parameter)
    words = words if " " in words else f"{words} of {spell_out(needy.function.name)}"
    wanted = replace(round_.conversation, history=(), current=Exchange(f"search for {words} by name"))
    subject = list_stems(words) - list_stems("id of get")
    searches = [
        offer
        for offer in shortlist(round_.catalogue, wanted, SHORTLIST_SIZE, round_.stages, MAX_GAP)
        if is_search(offer.function.name) and parameter not in offer.outline["required"]
        if subject & list_stems(f"{offer.function.name} {offer.function.description[:100]}")
    ]
    return _pick(round_, searches, CHOOSE_SEARCH.format(name=words)) if searches else None


def _choose_first(round_: Round, offers: Sequence[Offer]) -> Offer | None:
    """The shortlist and the model err on different requests, so each one's favourite is put to the test."""
    conversation = round_.conversation
    scores = rank(round_.catalogue, conversation, SHORTLIST_SIZE) if len(offers) > 1 else {}
    leader, *others = sorted(offers, key=lambda offer: -scores.get(offer.function.name, -1))
    fit = cache(lambda offer: _ask_fit(round_, offer))

    def score(offer: Offer) -> float:
        return scores.get(offer.function.name, min(scores.values(), default=0))

    # After an earlier turn, the leader may owe its place to a subject that the visitor has left.
    is_clear = not conversation.history and all(score(leader) - score(other) >= CLEAR_LEAD for other in others)
    if is_clear and (fit(leader) >= MIN_FIT or not others):
        return leader if fit(leader) >= MIN_FIT else None
    picked = _pick(round_, offers, CHOOSE)
    if picked and picked.function.name in conversation.instructions:
        return picked
    favourites = [offer for offer in (picked, None if conversation.history else leader) if offer]
    fitting = [offer for offer in favourites if fit(offer) >= MIN_FIT]
    if fitting:
        return max(fitting, key=lambda offer: fit(offer) * (OVERRULE if offer is picked else 1))
    return picked if picked and _leads_on(picked.function.name, offers) and fit(picked) >= MIN_SEARCH_FIT else None


def _choose_next(round_: Round, offers: Sequence[Offer]) -> Offer | None:
    is_searching = _leads_on(round_.conversation.current.steps[-1].name, offers)
    # This shares its prefix with the answer, so the results are read once.
    answered = ask_how_likely(round_, "review", answer_messages(round_, ANSWERED))
    if answered >= (MIN_ANSWERED_BY_SEARCH if is_searching else MIN_ANSWERED):
        return None
    picked = _pick(round_, offers, CHOOSE_NEXT)
    # A small model that is never satisfied would go through page after page.
    if picked and [step.name for step in round_.conversation.current.steps].count(picked.function.name) >= MAX_USES:
        return None
    return picked if picked and _ask_fit(round_, picked) >= MIN_FIT else None


def _pick(round_: Round, offers: Sequence[Offer], question: str) -> Offer | None:
    schema = {"type": "string", "enum": list(dict.fromkeys([*(offer.alias for offer in offers), NONE]))}
    alias = ask_for_json(round_, "choose", choice_messages(round_, offers, question), schema)
    return next((offer for offer in offers if offer.alias == alias), None)


def _ask_fit(round_: Round, offer: Offer) -> float:
    """Given a list, a small model picks whatever is on the same subject. Asked about one function, it can tell."""
    messages = function_messages(round_, offer, narrow_schema(offer, round_.conversation), FITS)
    return ask_how_likely(round_, "confirm", messages)


def _leads_on(name: str, offers: Sequence[Offer]) -> bool:
    """A search may not do what was asked, yet find the id for a function that does."""
    needed = (each for offer in offers if offer.function.name != name for each in offer.outline["required"])
    return is_search(name) and any(map(is_identifier, needed))
