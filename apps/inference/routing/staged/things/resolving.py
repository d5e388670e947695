"""Finds the id of the thing that a visitor means: among the results so far, by further reads, or not at all."""

from dataclasses import replace
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Choice
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.things import lookups, matching, versions
from apps.inference.routing.staged.things.kinds import PEOPLE, find_kind, find_subject
from apps.inference.routing.staged.things.people import WriteSearch, bind_contact, find_person, is_contact, is_person
from apps.inference.routing.staged.things.things import RECENT_TURNS, Thing
from apps.inference.routing.staged.things.wants import Unknown, Want

MAX_HOPS = 3
QUOTED_CHARACTERS = 300


def resolve(want: Want, write_search: WriteSearch | None) -> Thing | Choice | Unknown:
    """A `Choice` is a read to make first. Without `write_search`, the model is left alone."""
    if is_person(want):
        return find_person(want, write_search)
    things = want.list_things()
    if thing := want.find_replacement(things) or want.find_ranked(things) or want.find_named(things):
        return thing
    about = want.listing.outline["properties"][want.name].get("description", "")
    sources = lookups.list_sources(want.sheet, want.kind, f"{want.name} {about}", want.scope)
    fresh = want.list_fresh(things, sources)
    listed = [thing for thing in fresh if thing.step.name == fresh[0].step.name]
    likely, words = want.narrow(listed), want.list_words(f"{want.clue} {want.request or want.message}")
    unknown = Unknown()
    # One that shares only a word may be the wrong one, while there is more to read.
    if not any(want.names(thing) or len(thing.words & words) > 1 for thing in likely):
        is_whole = bool(listed) and find_subject(listed[0].step.name) == want.kind
        if isinstance(lookup := _find_lookup(want, sources, is_whole, write_search), Choice):
            return lookup
        unknown = lookup
    is_risky = want.is_doubtful and want.listing.function.is_write
    if len(likely) == 1 and (not is_risky or want.names(likely[0])):
        return likely[0]
    return unknown if want.is_doubtful else _pick(want, likely or listed or things, bool(write_search)) or unknown


def _pick(want: Want, things: list[Thing], may_ask: bool) -> Thing | Unknown | None:
    """The only one that is not over, or the model's choice, or else what the visitor could choose from."""
    live = [thing for thing in things if not want.is_past(thing)] or things
    if len(live) == 1 and not want.clue:
        return live[0]
    best = matching.narrow(live, want.list_words(f"{want.clue} {want.message}"))
    if not (live and may_ask) or (len(live) > 2 * matching.MAX_OPTIONS and not best):
        return None
    live = [*best, *(thing for thing in live if not any(thing is each for each in best))]
    if not want.list_replaced() and (thing := versions.find_described(live, want.clue or want.message)):
        return thing
    request = want.sheet.note_days(want.request or want.message[:QUOTED_CHARACTERS])
    noun = spell_out(want.name).removesuffix("s").removesuffix(" id") + (want.clue and f' is "{want.clue}"')
    options = dict(zip(matching.describe(live, request), live, strict=False))
    is_write = want.listing.function.is_write
    # With nothing to go by, a small model picks all the same.
    if (not is_write or want.may_tell_apart(live)) and (
        chosen := matching.choose(want.sheet.round, list(options), request, noun, twice=is_write)
    ):
        return options[chosen]
    return Unknown(options=matching.name_briefly(live) if len(live) <= matching.MAX_OPTIONS else [])


def _find_lookup(
    want: Want, sources: list[Listing], is_whole: bool, write_search: WriteSearch | None
) -> Choice | Unknown:
    """`is_whole` if the list of such things has been read, and so no other read has more of them."""
    unknown = Unknown()
    for source in sources:
        arguments = _bind(want, source, write_search)
        if isinstance(arguments, Choice):
            return arguments
        if isinstance(arguments, Unknown):
            unknown.terms = unknown.terms or arguments.terms
            continue
        for variant in lookups.list_variants(source, arguments, want.clue):
            if not (step := lookups.find_step(want.sheet, choice := lookups.to_choice(source, variant))):
                return choice
            if step.outcome != "done":
                return unknown
        if is_whole and find_subject(source.function.name) == want.kind:
            return unknown
    return want.open_record() or unknown


def _bind(want: Want, source: Listing, write_search: WriteSearch | None) -> dict[str, Any] | Choice | Unknown:
    """What a read requires: from the call that it serves, from further lookups, or from an earlier call."""
    conversation, functions = want.sheet.conversation, want.sheet.functions
    steps = [step for each in (*conversation.history[-RECENT_TURNS:], conversation.current) for step in each.steps]
    arguments: dict[str, Any] = bind_contact(want, source)
    search = lookups.find_search(source, lookups.SEARCHES)
    for name in [each for each in source.outline["required"] if each != search and each not in arguments]:
        kind, is_own = find_kind(source, name, functions), name in want.listing.outline["properties"]
        # One function's `id` is not another's.
        if name in want.scope and (not is_own or kind == find_kind(want.listing, name, functions)):
            arguments[name] = want.scope[name]
        elif kind and not (kind in want.path or len(want.path) >= MAX_HOPS or want.is_doubtful):
            clue = "" if kind in PEOPLE else want.clue
            inner = replace(want, listing=source, name=name, kind=kind, clue=clue, path=(*want.path, want.kind))
            # What takes a thing's place is of the same product.
            if (old := want.find_replaced()) and name in old.raw:
                arguments[name] = old.raw[name]
                continue
            if not isinstance(found := resolve(inner, write_search), Thing):
                return found
            arguments[name] = found.id
        elif not kind and (earlier := [step.arguments[name] for step in steps if name in step.arguments]):
            arguments[name] = earlier[-1]
        else:
            return Unknown(terms=[spell_out(name)] if is_contact(name) else [])
    return arguments
