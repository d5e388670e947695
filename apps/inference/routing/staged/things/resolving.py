"""Finds the id of the thing that a visitor means: among the results so far, by further reads, or not at all."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Choice, Step
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things import lookups, matching
from apps.inference.routing.staged.things.kinds import ID_WORDS, NO_THING, PEOPLE, find_kind, find_subject
from apps.inference.routing.staged.things.records import is_identifier, list_stems
from apps.inference.routing.staged.things.things import RECENT_TURNS, Thing, list_things
from apps.inference.values.known import to_key

MAX_HOPS = 3
MAX_TERMS = 3
NAMING = re.compile(
    r"[A-ZÀ-Þ][^\W\d]+ [A-ZÀ-Þ][^\W\d]|[^\0-\u024f]|"
    r"(?i:\b(?:name|this is|i'?m|i am|it'?s|here|soy|suis|bin|sono|sou)\b)"
)
FILLER = list_stems(
    "no not yes we us our he she they them his her one ones just only but so if was were been has had will all also "
    "there here now then when who which where thanks hi hello im its dont cant s t m d ve ll re up out more other "
    "like make"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Want:
    """An id that a call lacks."""

    listing: Listing
    name: str
    kind: str
    # The call's other arguments.
    scope: dict[str, Any]
    # What the model wrote in the id's place, if those are the visitor's words for the thing.
    clue: str = ""
    # The part of the message that the call is for, in plain English.
    request: str = ""
    # Nothing in particular will do: it is optional, and the visitor may never have meant it.
    is_doubtful: bool = False
    # The kinds that this one is needed for.
    path: tuple[str, ...] = ()


@dataclass(slots=True)
class Unknown:
    # What the visitor could pick from, and what else they could be found by.
    options: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)


class Resolver:
    def __init__(self, sheet: Sheet, write_search: Callable[[Listing], dict[str, Any]]) -> None:
        """`write_search` gives a search's terms, out of what the visitor has said."""
        self._sheet, self._conversation, self._write_search = sheet, sheet.conversation, write_search
        self._steps = sheet.conversation.current.steps

    def resolve(self, want: Want, *, may_ask: bool) -> Thing | Choice | Unknown:
        """A `Choice` is a read to make first. Without `may_ask`, the model is left alone."""
        taken = {
            to_key(each)
            for name, value in want.scope.items()
            if is_identifier(name)
            for each in _as_list(value)
            if isinstance(each, str) or name == want.name
        }
        things = [
            t for t in list_things(self._conversation, want.kind, want.name, want.scope) if to_key(t.id) not in taken
        ]
        about = want.listing.outline["properties"][want.name].get("description", "")
        sources = lookups.list_sources(
            self._sheet, want.kind, f"{want.name} {about}" if want.kind not in PEOPLE else "", want.scope
        )
        if want.kind in PEOPLE:
            return self._find_person(want, things, sources, may_ask)
        names = {each.function.name for each in sources}
        listed = [thing for thing in things if thing.step.name in names and self._is_fresh(thing.step)]
        listed = [thing for thing in listed if thing.step.name == listed[0].step.name]
        if thing := self._find_named(want, things):
            return thing
        likely = self._narrow(want, listed)
        # One that shares only a word may be the wrong one, while there is more to read.
        is_whole = bool(listed) and find_subject(listed[0].step.name) == want.kind
        words = self._list_words(want, f"{want.clue} {want.request or self._message}")
        is_near = any(self._is_named(want, thing) or len(thing.words & words) > 1 for thing in likely)
        lookup = Unknown() if is_near else self._find_lookup(want, sources, is_whole, may_ask)
        is_risky = want.is_doubtful and want.listing.function.is_write
        if len(likely) == 1 and not isinstance(lookup, Choice) and (not is_risky or self._is_named(want, likely[0])):
            return likely[0]
        if isinstance(lookup, Choice) or want.is_doubtful:
            return lookup
        return self._pick(want, likely or listed or things, may_ask) or lookup

    def _find_named(self, want: Want, things: list[Thing]) -> Thing | None:
        """The one that is meant beyond doubt, whatever others there may be."""
        given = {n: str(v)[:16] for n, v in want.scope.items() if isinstance(v, str) and not is_identifier(n)}
        agreeing = [t for t in things if given and any(str(t.raw.get(n))[:16] == v for n, v in given.items())]
        if len(agreeing) == 1 < len(things) and not (want.clue or want.is_doubtful):
            return agreeing[0]
        best = matching.narrow(things, self._list_words(want, want.clue or want.request or self._message))
        return best[0] if len(best) == 1 and self._is_named(want, best[0]) else None

    def _is_named(self, want: Want, thing: Thing) -> bool:
        if want.clue:
            return matching.is_described(thing, self._list_words(want, want.clue))
        return matching.is_named(thing, list_stems(f"{want.request} {self._message}"), {want.kind})

    def _narrow(self, want: Want, things: list[Thing]) -> list[Thing]:
        """By the surest words first. Empty if no word points to any."""
        likely: list[Thing] = []
        days = " ".join(each.text for each in self._sheet.read(self._message) if each.kind in ("date", "time"))
        for text in (want.clue, f"{want.request} {days}" if want.request else self._message):
            likely = matching.narrow(likely or things, self._list_words(want, text)) or likely
        likely = likely or matching.narrow(things, self._list_words(want, "" if want.clue else self._message))
        if not (likely or want.clue):
            for exchange in self._conversation.history[-1:]:
                for text in (exchange.answer, exchange.message):
                    likely = matching.narrow(likely or things, self._list_words(want, text)) or likely
        return [thing for thing in likely if not thing.is_over] or likely

    def _pick(self, want: Want, things: list[Thing], may_ask: bool) -> Thing | Unknown | None:
        live = [thing for thing in things if not thing.is_over] or things
        if len(live) == 1 and not want.clue:
            return live[0]
        if not (live and may_ask):
            return None
        best = matching.narrow(live, self._list_words(want, f"{want.clue} {self._message}"))
        if len(live) > 2 * matching.MAX_OPTIONS and not best:
            return None
        live = [*best, *(thing for thing in live if not any(thing is each for each in best))]
        request = self._sheet.note_days(want.request or self._message[:300])
        noun = spell_out(want.name).removesuffix("s").removesuffix(" id") + (want.clue and f' is "{want.clue}"')
        options = dict(zip(matching.describe(live, request), live, strict=False))
        if chosen := matching.choose(
            self._sheet.round, list(options), request, noun, twice=want.listing.function.is_write
        ):
            return options[chosen]
        is_few = len(live) <= matching.MAX_OPTIONS
        return Unknown(options=[thing.label or str(thing.id) for thing in live] if is_few else [])

    def _find_lookup(self, want: Want, sources: list[Listing], is_whole: bool, may_ask: bool) -> Choice | Unknown:
        unknown = Unknown()
        for source in sources:
            arguments = self._bind(want, source, may_ask)
            if isinstance(arguments, Choice):
                return arguments
            if isinstance(arguments, Unknown):
                unknown.terms = unknown.terms or arguments.terms
                continue
            for variant in lookups.list_variants(source, arguments, want.clue):
                if self._is_new(choice := lookups.to_choice(source, variant)):
                    return choice
                if any(step.name == choice.name and step.outcome != "done" for step in self._steps):
                    return unknown
            # This is the list of such things, so no other read has more of them.
            if is_whole and find_subject(source.function.name) == want.kind:
                return unknown
        return self._open_record(want) or unknown

    def _bind(self, want: Want, source: Listing, may_ask: bool) -> dict[str, Any] | Choice | Unknown:
        """What a read requires: from the call that it serves, from further lookups, or from an earlier call."""
        arguments, search = {}, lookups.find_search(source, lookups.SEARCHES)
        for name in (each for each in source.outline["required"] if each != search):
            kind = find_kind(source, name, self._sheet.functions)
            is_same = (
                name in want.scope and kind == find_kind(want.listing, name, self._sheet.functions)
                if name in want.listing.outline["properties"]
                else name in want.scope
            )
            if is_same:
                arguments[name] = want.scope[name]
            elif kind:
                if kind in want.path or len(want.path) >= MAX_HOPS or want.is_doubtful:
                    return Unknown()
                clue = "" if kind in PEOPLE else want.clue
                inner = replace(want, listing=source, name=name, kind=kind, clue=clue, path=(*want.path, want.kind))
                if not isinstance(found := self.resolve(inner, may_ask=may_ask), Thing):
                    return found
                arguments[name] = found.id
            elif earlier := [step.arguments[name] for step in self._list_recent_steps() if name in step.arguments]:
                arguments[name] = earlier[-1]
            else:
                return Unknown()
        return arguments

    def _find_person(
        self, want: Want, things: list[Thing], sources: list[Listing], may_ask: bool
    ) -> Thing | Choice | Unknown:
        """By what the visitor has said of them. People are never offered to pick from."""
        finders = [each for each in sources if find_subject(each.function.name) == want.kind]
        names = {each.function.name for each in finders}
        found = [t for t in things if t.step.name in names and t.step.arguments and self._is_fresh(t.step)]
        if len(found) == 1:
            return found[0]
        if thing := self._find_named(want, things):
            return thing
        contacts = self._list_contacts(want)
        is_introduced = want.clue or any(str(v) in self._message and v not in want.scope.values() for _, v in contacts)
        if len(things) == 1 and not (is_introduced or want.is_doubtful):
            return things[0]
        searches = (
            lookups.to_choice(finder, {name: value})
            for kind, value in contacts
            for finder in finders
            if (name := lookups.find_search(finder, lookups.TERMS[kind])) and set(finder.outline["required"]) <= {name}
        )
        if choice := next(filter(self._is_new, searches), None) or self._open_record(want):
            return choice
        if want.is_doubtful or not finders:
            return things[0] if len(things) == 1 and not (want.clue or want.is_doubtful) else Unknown()
        finder = finders[0]
        if may_ask and not found and (want.clue or self._may_give_name()):
            terms = {
                n: v
                for n, v in self._write_search(finder).items()
                if v not in want.scope.values() or (n in want.scope and n in finder.outline["required"])
            }
            # A search for nothing in particular would find somebody else.
            if (
                (terms or want.clue)
                and terms.keys() >= set(finder.outline["required"])
                and (terms or not finder.outline["properties"])
            ):
                return (
                    choice
                    if self._is_new(choice := lookups.to_choice(finder, terms))
                    else Unknown(terms=_name_terms(finder, want))
                )
        return Unknown(terms=_name_terms(finder, want))

    def _may_give_name(self) -> bool:
        said = [*self._conversation.history[-RECENT_TURNS:], self._conversation.current]
        return bool(list_waiting(self._conversation)) or any(NAMING.search(each.message) for each in said)

    def _list_contacts(self, want: Want) -> list[tuple[str, Any]]:
        """What the visitor has given, newest first. An address that the call is to set may be the one they have."""
        exchanges = [*self._conversation.history[-RECENT_TURNS:], self._conversation.current]
        new = {to_key(value) for value in want.scope.values()}
        values = (value for exchange in reversed(exchanges) for value in self._sheet.read(exchange.message))
        contacts = [(each.kind, each.value) for each in values if each.kind in lookups.TERMS]
        old = [contact for contact in contacts if to_key(contact[1]) not in new]
        return old or [contact for contact in contacts if contact[0] == "email"]

    def _open_record(self, want: Want) -> Choice | None:
        """The record that the call names may have the id, or lead to it, as an order does to its customer."""
        choice = lookups.find_reader(self._sheet, want.scope)
        return choice if choice and self._is_new(choice) and not want.is_doubtful else None

    def _list_words(self, want: Want, text: str) -> set[str]:
        moments = {str(r) for each in self._sheet.read(text) if each.kind in ("date", "time") for r in each.readings}
        ids = " ".join(str(value) for name, value in want.scope.items() if name in want.listing.outline["required"])
        return (
            list_stems(text)
            - FILLER
            - ID_WORDS
            - NO_THING
            - list_stems(f"{want.listing.function.name} {ids}")
            - {want.kind}
            | moments
        )

    def _is_new(self, choice: Choice) -> bool:
        return not lookups.find_step(self._steps, choice, self._conversation.fixed.get(choice.name, frozenset()))

    def _is_fresh(self, step: Step) -> bool:
        return any(step is each for each in self._steps)

    def _list_recent_steps(self) -> Sequence[Step]:
        return [*(step for each in self._conversation.history[-RECENT_TURNS:] for step in each.steps), *self._steps]

    @property
    def _message(self) -> str:
        return self._conversation.current.message


def _name_terms(finder: Listing, want: Want) -> list[str]:
    names = [name for name in finder.outline["properties"] if name not in (*lookups.SEARCHES, *want.scope)]
    return [spell_out(name) for name in names[:MAX_TERMS]] or ["name", "email address"]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
