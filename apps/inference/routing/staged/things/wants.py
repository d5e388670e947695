"""An id that a call lacks, and what the conversation says of the thing that is meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.inference.conversation import Choice
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.prompts.tallies import tally
from apps.inference.routing.staged.things import lookups, matching, versions
from apps.inference.routing.staged.things.kinds import ID_WORDS, NO_THING, find_field_kind, find_subject
from apps.inference.routing.staged.things.records import is_identifier, list_stems, stem
from apps.inference.routing.staged.things.things import Thing, list_things
from apps.inference.routing.staged.verbs import is_update
from apps.inference.text import to_json
from apps.inference.values.known import to_key

FILLER = list_stems(
    "no not yes we us our he she they them his her one ones just only but so if was were been has had will all also "
    "there here now then when who which where thanks hi hello im its dont cant s t m d ve ll re up out more other "
    "like make"
)
PROPER = re.compile(r"(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)*")
RANKS = re.compile(
    r"(?i)\b(?:\w{2,}[^u]est|\w+er one|most|least|first|second|third|last|next|other|upcoming|recent|former|latter)\b"
)
BY_PRICE = re.compile(r"(?i)\bthe (?:cheape(?:r|st)|deare(?:r|st)|pricie(?:r|st)|(?:mo|le)\w+ expensive)\b")
# Enough of a value to tell a moment by its day, hour and minute.
COMPARED_CHARACTERS = 16
READ_CHARACTERS = 4000


@dataclass(slots=True)
class Unknown:
    # What the visitor could pick from, and what else they could be found by.
    options: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Want:
    sheet: Sheet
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
    # For a list, the ids that it has so far.
    chosen: tuple[Any, ...] = ()
    # The kinds that this one is needed for.
    path: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        return self.sheet.conversation.current.message

    def list_things(self) -> list[Thing]:
        """Those that are known, but for any that the call has taken already."""
        ids = [value for name, value in self.scope.items() if is_identifier(name) and isinstance(value, str)]
        ids += self.list_replaced()
        taken = set(map(to_key, [*ids, *self.chosen]))
        things = list_things(self.sheet.conversation, self.kind, self.name, self.scope)
        return [thing for thing in things if to_key(thing.id) not in taken]

    def list_words(self, text: str) -> set[str]:
        """The stems, days and times in it that could tell one such thing from another."""
        values = (each for each in self.sheet.read(text) if each.kind in ("date", "time"))
        given = [self.scope.get(name, "") for name in (*self.listing.outline["required"], "state", "status")]
        ignored = FILLER | ID_WORDS | NO_THING | list_stems(f"{self.listing.function.name} {given}") | {self.kind}
        # The model works the name of the business into a request.
        exchanges = (*self.sheet.conversation.history[-4:], self.sheet.conversation.current)
        said = list_stems(" ".join(each.message for each in exchanges))
        ignored |= list_stems(" ".join(PROPER.findall(self.sheet.conversation.instructions[:300]))) - said
        if self.sheet.language == "en":
            # And other words that nobody has used, such as "credit" before "limit".
            ignored |= list_stems(text) - said - list_stems(" ".join(each.answer for each in exchanges)) - self._asked
        return list_stems(text) - ignored | {str(reading) for each in values for reading in each.readings}

    @property
    def _asked(self) -> set[str]:
        """The words of the messages whose requests for this call are still open."""
        waiting = list_waiting(self.sheet.conversation)
        return list_stems(" ".join(at.message for at, each in waiting if each.name == self.listing.function.name))

    def names(self, thing: Thing) -> bool:
        if self.clue:
            return matching.is_described(thing, self.list_words(self.clue))
        return matching.is_named(thing, list_stems(f"{self.request} {self.message}"), {self.kind})

    def find_named(self, things: Sequence[Thing]) -> Thing | None:
        """The one that is meant beyond doubt, whatever others there may be."""
        given = {
            n: v[:COMPARED_CHARACTERS] for n, v in self.scope.items() if isinstance(v, str) and not is_identifier(n)
        }
        agreeing = [t for t in things if any(str(t.raw.get(n))[:COMPARED_CHARACTERS] == v for n, v in given.items())]
        # What a change is to set, its own record does not have yet.
        is_changed = is_update(self.listing.function) and self.name in self.listing.outline["required"]
        if len(agreeing) == 1 < len(things) and not (self.clue or self.is_doubtful or is_changed):
            return agreeing[0]
        said = (self.message if self._asked else self.clue or self.request or self.message).casefold()
        if len(spelt := [each for each in things if " " in each.label and each.label.casefold() in said]) == 1:
            return spelt[0]
        best = matching.narrow(things, self.list_words(self.clue or self.request or self.message))
        return best[0] if len(best) == 1 and self.names(best[0]) else None

    def find_ranked(self, things: Sequence[Thing]) -> Thing | None:
        """For "the cheaper one", among those that the last answer named."""
        text = self.message if self.sheet.language == "en" else self.request
        told = " ".join(each.answer for each in self.sheet.conversation.history[-1:]).casefold()
        named = [thing for thing in things if thing.label and thing.label.casefold() in told and not thing.is_over]
        if len(named) < 2 or any(matching.is_named(each, list_stems(self.message), {self.kind}) for each in named):
            return None
        facts = tally([thing.record for thing in named], text, self.sheet.conversation.now.date())
        return next((named[each.row] for each in facts if each.row is not None and BY_PRICE.search(text)), None)

    def narrow(self, things: Sequence[Thing]) -> list[Thing]:
        """By the surest words first. Empty if no word points to any."""
        days = " ".join(each.text for each in self.sheet.read(self.message) if each.kind in ("date", "time"))
        tiers = [
            (self.clue, f"{self.request} {days}" if self.request else self.message, self.message if self._asked else "")
        ]
        if not self.clue:
            tiers += [
                ("", "", self.message),
                # A question of the bot's names them all.
                *(("", "" if self._asked else e.answer, e.message) for e in self.sheet.conversation.history[-1:]),
            ]
        likely: list[Thing] = []
        for texts in tiers:
            for text in texts:
                likely = matching.narrow(likely or things, self.list_words(text)) or likely
            # The address by which they were all found tells none apart.
            if likely and (len(likely) < len(things) or not self._asked):
                break
        return [thing for thing in likely if not self.is_past(thing)] or likely

    def is_past(self, thing: Thing) -> bool:
        """Whether it is over, or has had done to it what the call does."""
        deeds = list_stems(self.listing.function.name) - {self.kind} if self.listing.function.is_write else set()
        return thing.is_over or stem(thing.state.replace("paid", "pay")) in deeds

    def find_replacement(self, things: Sequence[Thing]) -> Thing | None:
        """Where the call swaps one such thing for another version of it."""
        if not (old := self.find_replaced()):
            return None
        # An order has only what was bought. All versions are in the list of such things, or in the old one's product.
        is_listed = find_subject(old.step.name) == self.kind
        others = [thing for thing in things if (is_listed or thing.step is not old.step) and not thing.is_over]
        others = [each for each in others if all(old.raw.get(n, v) == v for n, v in each.step.arguments.items())]
        texts = (self.message, self.clue, self.request)
        return next(filter(None, (versions.find_replacement(old, others, text) for text in texts if text)), None)

    def list_named(self) -> list[Thing]:
        """For a list of a record's parts, those that the message names."""
        things = [each for each in self.list_things() if each.step.arguments.keys() & self.scope.keys()]
        return versions.list_named(things, self.message) if self.sheet.language == "en" else []

    def find_replaced(self) -> Thing | None:
        """In a list of new things, each stands for the old one in the same place."""
        ids = set(map(to_key, self.list_replaced()[len(self.chosen) :][:1]))
        known = list_things(self.sheet.conversation, self.kind, self.name, self.scope) if ids else []
        return next((thing for thing in known if to_key(thing.id) in ids), None)

    def list_replaced(self) -> list[Any]:
        values = (value for name, value in self.scope.items() if find_field_kind(name) == self.kind)
        return [each for value in values for each in (value if isinstance(value, list) else [value])]

    def may_tell_apart(self, things: Sequence[Thing]) -> bool:
        """Whether the visitor has said anything by which a reader could choose."""
        text = f"{self.clue} {self.request} {self.message}"
        if self.clue or RANKS.search(text):
            return True
        steps, own = self.sheet.conversation.current.steps, {thing.step.name for thing in things}
        # The words that are about the call itself, or about its other things.
        spent = [self.sheet.conversation.instructions, self.listing.function.description, str(self.scope)]
        spent += [
            f"{step.arguments} {'' if step.name in own else to_json(step.value)[:READ_CHARACTERS]}" for step in steps
        ]
        return any(thing.label for thing in things) and bool(self.list_words(text) - list_stems(" ".join(spent)))

    def open_record(self) -> Choice | None:
        """The record that the call names may have the id, or lead to it, as an order does to its customer."""
        choice = lookups.find_reader(self.sheet, self.scope)
        return choice if choice and not (self.is_doubtful or lookups.find_step(self.sheet, choice)) else None

    def list_fresh(self, things: Sequence[Thing], sources: Sequence[Listing]) -> list[Thing]:
        """Those that these reads gave in this turn."""
        steps, names = self.sheet.conversation.current.steps, {each.function.name for each in sources}
        return [thing for thing in things if thing.step.name in names and any(thing.step is step for step in steps)]
