"""Settles on the function to call next, if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Exchange
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.round import Round
from apps.inference.routing.shortlist import rank, shortlist
from apps.inference.routing.staged.evidence import is_greeting, is_identifier, is_search, list_stems
from apps.inference.routing.staged.filling import narrow_schema
from apps.inference.routing.staged.prompts import NONE, answer_messages, choice_messages, function_messages
from apps.inference.routing.staged.questions import ask_for_json, ask_how_likely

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


def choose(round_: Round) -> Listing | None:
    conversation = round_.conversation
    steps = conversation.current.steps
    if not conversation.may_call or (steps and steps[-1].outcome != "done"):
        return None
    # Many chats open and close with one, and the stages would take seconds to find that it needs no call.
    if is_greeting(conversation.current.message):
        return None
    listings = shortlist(round_.catalogue, conversation, SHORTLIST_SIZE, round_.stages, MAX_GAP)
    if not listings:
        return None
    return _choose_next(round_, listings) if steps else _choose_first(round_, listings)


def choose_search(round_: Round, needy: Listing, parameter: str) -> Listing | None:
    """A function that can find the id that `needy` lacks."""
    words = spell_out(parameter)
    words = words if " " in words else f"{words} of {spell_out(needy.function.name)}"
    wanted = replace(round_.conversation, history=(), current=Exchange(f"search for {words} by name"))
    subject = list_stems(words) - list_stems("id of get")
    searches = [
        listing
        for listing in shortlist(round_.catalogue, wanted, SHORTLIST_SIZE, round_.stages, MAX_GAP)
        if is_search(listing.function.name) and parameter not in listing.outline["required"]
        if subject & list_stems(f"{listing.function.name} {listing.function.description[:100]}")
    ]
    return _pick(round_, searches, CHOOSE_SEARCH.format(name=words)) if searches else None


def _choose_first(round_: Round, listings: Sequence[Listing]) -> Listing | None:
    """The shortlist and the model err on different requests, so each one's favourite is put to the test."""
    conversation = round_.conversation
    scores = rank(round_.catalogue, conversation, SHORTLIST_SIZE) if len(listings) > 1 else {}
    leader, *others = sorted(listings, key=lambda listing: -scores.get(listing.function.name, -1))
    fit = cache(lambda listing: _ask_fit(round_, listing))

    def score(listing: Listing) -> float:
        return scores.get(listing.function.name, min(scores.values(), default=0))

    # After an earlier turn, the leader may owe its place to a subject that the visitor has left.
    is_clear = not conversation.history and all(score(leader) - score(other) >= CLEAR_LEAD for other in others)
    if is_clear and (fit(leader) >= MIN_FIT or not others):
        return leader if fit(leader) >= MIN_FIT else None
    picked = _pick(round_, listings, CHOOSE)
    if picked and picked.function.name in conversation.instructions:
        return picked
    favourites = [listing for listing in (picked, None if conversation.history else leader) if listing]
    fitting = [listing for listing in favourites if fit(listing) >= MIN_FIT]
    if fitting:
        return max(fitting, key=lambda listing: fit(listing) * (OVERRULE if listing is picked else 1))
    return picked if picked and _leads_on(picked.function.name, listings) and fit(picked) >= MIN_SEARCH_FIT else None


def _choose_next(round_: Round, listings: Sequence[Listing]) -> Listing | None:
    is_searching = _leads_on(round_.conversation.current.steps[-1].name, listings)
    # This shares its prefix with the answer, so the results are read once.
    answered = ask_how_likely(round_, "review", answer_messages(round_, ANSWERED))
    if answered >= (MIN_ANSWERED_BY_SEARCH if is_searching else MIN_ANSWERED):
        return None
    picked = _pick(round_, listings, CHOOSE_NEXT)
    # A small model that is never satisfied would go through page after page.
    if picked and [step.name for step in round_.conversation.current.steps].count(picked.function.name) >= MAX_USES:
        return None
    return picked if picked and _ask_fit(round_, picked) >= MIN_FIT else None


def _pick(round_: Round, listings: Sequence[Listing], question: str) -> Listing | None:
    schema = {"type": "string", "enum": list(dict.fromkeys([*(listing.alias for listing in listings), NONE]))}
    alias = ask_for_json(round_, "choose", choice_messages(round_, listings, question), schema)
    return next((listing for listing in listings if listing.alias == alias), None)


def _ask_fit(round_: Round, listing: Listing) -> float:
    """Given a list, a small model picks whatever is on the same subject. Asked about one function, it can tell."""
    messages = function_messages(round_, listing, narrow_schema(listing, round_.conversation), FITS)
    return ask_how_likely(round_, "confirm", messages)


def _leads_on(name: str, listings: Sequence[Listing]) -> bool:
    """A search may not do what was asked, yet find the id for a function that does."""
    needed = (each for listing in listings if listing.function.name != name for each in listing.outline["required"])
    return is_search(name) and any(map(is_identifier, needed))
