"""Finds what an intent still lacks, a round at a time, until it is a call that may run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.core.errors import Refused
from apps.inference.conversation import Choice, Intent
from apps.inference.routing.arguments import check_choice
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.arguments.changes import Change, find_change
from apps.inference.routing.staged.arguments.grounding import Grounded, Grounding
from apps.inference.routing.staged.arguments.ids import (
    as_typed,
    is_said_as_is,
    list_named_ids,
    read_clue,
    read_direction,
)
from apps.inference.routing.staged.intents import list_asked_for
from apps.inference.routing.staged.prompts.results import show_value
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things import lookups
from apps.inference.routing.staged.things.kinds import PEOPLE, find_kind, find_subject
from apps.inference.routing.staged.things.matching import MAX_OPTIONS, choose, pick_moment
from apps.inference.routing.staged.things.people import bind_contact, is_blind_search, list_terms
from apps.inference.routing.staged.things.records import is_identifier, list_stems, read_reply
from apps.inference.routing.staged.things.resolving import resolve
from apps.inference.routing.staged.things.things import Thing, find_things
from apps.inference.routing.staged.things.wants import Unknown, Want
from apps.inference.routing.staged.verbs import is_update

NOT_IDENTIFIED = "The user has to be looked up first."
RELATIVE = list_stems("delta difference increment add additional extra extend extension adjust adjustment")
NO_CHANGE = "Nothing to change was given."


@dataclass(slots=True)
class Progress:
    intent: Intent
    # The reads that it needs first.
    lookups: list[Choice] = field(default_factory=list)
    unknown: Unknown = field(default_factory=Unknown)


class Filler:
    def __init__(self, sheet: Sheet, grounding: Grounding) -> None:
        self._sheet, self._steps = sheet, sheet.conversation.current.steps
        self._message = sheet.conversation.current.message
        self._grounding = grounding
        # The searches that the model has written already.
        self.searches: dict[str, dict[str, Any]] = {}

    def advance(self, intent: Intent) -> Progress:
        """Fills what the results now allow. The model is asked only once no read can help."""
        progress = self._resolve(intent, may_ask=False)
        if progress.intent.missing and not progress.lookups:
            progress = self._resolve(progress.intent, may_ask=True)
        if is_blind_search(listing := self._sheet.get_listing(intent.name), progress.intent.arguments):
            intent = replace(progress.intent, missing=list(listing.outline["properties"])[:1])
            return Progress(intent, unknown=Unknown(terms=list_terms(listing, {})))
        if not progress.intent.missing:
            progress.intent = self._validate(progress.intent)
        if progress.intent.is_complete and (first := self._find_earlier_step(listing, progress.intent)):
            return Progress(replace(progress.intent, problem=NOT_IDENTIFIED), [first])
        return progress

    def _find_earlier_step(self, listing: Listing, intent: Intent) -> Choice | None:
        """The search for the visitor that a rule wants first, if they have said who they are."""
        made = {step.name for each in self._sheet.conversation.history for step in each.steps if step.outcome == "done"}
        made |= {step.name for step in self._steps}
        for name in (each for each in listing.function.follows if each in self._sheet.functions and each not in made):
            if not (finder := self._sheet.get_listing(name)).function.is_write and find_subject(name) in PEOPLE:
                want = Want(sheet=self._sheet, listing=listing, name="", kind="", scope=intent.arguments)
                terms = bind_contact(want, finder) or self._write_search(finder)
                if terms and terms.keys() >= set(finder.outline["required"]):
                    return lookups.to_choice(finder, terms)
        return None

    def _resolve(self, intent: Intent, *, may_ask: bool) -> Progress:
        listing, progress = self._sheet.get_listing(intent.name), Progress(intent)
        grounded, dropped = Grounded(dict(intent.arguments)), set()
        kinds = {name: find_kind(listing, name, self._sheet.functions) for name in intent.missing}
        change = find_change(self._sheet, listing, {**intent.arguments, **intent.clues}, intent.request)
        # A value may tell which thing is meant, and a change needs the thing first.
        names = sorted(intent.missing, key=lambda name: not self._read_direction(intent, name))
        for name in sorted(names, key=lambda name: (bool(change and change.name == name), bool(kinds[name]))):
            found: Any
            if kinds[name]:
                wants = self._list_wants(replace(intent, arguments=grounded.arguments), listing, name, kinds[name])
                found = self._find_ids(wants, grounded, intent.clues.get(name), may_ask)
                if isinstance(found, Unknown) and wants[0].is_doubtful:
                    dropped.add(name)
            elif not (change and change.name == name):
                found = self._find_value(intent, listing, name, grounded, may_ask)
                # The visitor has to be asked in any case.
                may_ask &= name in grounded.arguments or bool(found)
            elif all(each in grounded.arguments or each in dropped for each in kinds if kinds[each]):
                found = self._apply_change(change, intent, listing, grounded)
            else:
                continue
            if isinstance(found, Choice):
                progress.lookups.append(found)
            elif isinstance(found, Unknown) and name not in dropped and progress.unknown == Unknown():
                progress.unknown = found
        grounded.trace(intent.name, self._sheet.round.stages)
        missing = [name for name in intent.missing if name not in grounded.arguments and name not in dropped]
        clues = {name: value for name, value in intent.clues.items() if name in missing}
        progress.intent = replace(intent, arguments=grounded.arguments, missing=missing, clues=clues)
        return progress

    def _read_direction(self, intent: Intent, name: str) -> str:
        is_english = self._sheet.language == "en"
        return read_direction(name, self._message * is_english) or read_direction(name, intent.request)

    def _list_wants(self, intent: Intent, listing: Listing, name: str, kind: str) -> list[Want]:
        """One, or for a list one for each thing that the visitor has words for."""
        written, required = intent.clues.get(name), set(listing.outline["required"])
        clues = [
            read_clue(self._sheet, each, kind, intent.request)
            for each in (written if isinstance(written, list) else [written])
        ]
        if direction := self._read_direction(intent, name):
            # The rest of the request names the other end.
            clues, intent = [direction], replace(intent, request=direction)
        has_other_change = not listing.function.is_write or bool(intent.arguments.keys() - required)
        is_doubtful = name not in required and not any(clues) and has_other_change
        want = Want(
            sheet=self._sheet,
            listing=listing,
            name=name,
            kind=kind,
            scope=intent.arguments,
            request=intent.request,
            is_doubtful=is_doubtful,
        )
        wants, count = [replace(want, clue=clue) for clue in clues if clue], len(want.list_replaced())
        if count and "items" in listing.outline["properties"][name] and len(wants) != count:
            # Each old thing gets one in its place.
            return [want] * count
        return wants or [want]

    def _find_ids(
        self, wants: Sequence[Want], grounded: Grounded, written: Any, may_ask: bool
    ) -> Choice | Unknown | None:
        listing, name = wants[0].listing, wants[0].name
        schema, things = listing.outline["properties"][name], list[Thing]()
        # A small model writes one or two made-up ids, however many things were named.
        if "items" in schema and not (wants[0].clue or wants[0].list_replaced()):
            things = wants[0].list_named()
        for want in () if things else wants:
            found = resolve(
                replace(want, chosen=tuple(each.id for each in things)), self._write_search if may_ask else None
            )
            if isinstance(found, Thing):
                things.append(found)
            elif (
                may_ask
                and found == Unknown()
                and schema.get("type") == "string"
                and is_said_as_is(self._sheet, written)
            ):
                grounded.arguments[name], grounded.sources[name] = written, "the visitor"
                return None
            else:
                return found
        if is_update(listing.function) and name in listing.outline["required"]:
            # The words that say which thing is meant are no new value for it.
            for key in grounded.arguments.keys() - set(listing.outline["required"]):
                if isinstance(value := grounded.arguments[key], str) and set() < list_stems(value) <= list_stems(
                    things[0].label
                ):
                    grounded.withheld[key] = grounded.arguments.pop(key)
        ids = [thing.id for thing in things]
        grounded.arguments[name] = as_typed(ids if "items" in schema else ids[0], schema)
        grounded.sources[name] = things[0].source
        return None

    def _find_value(
        self, intent: Intent, listing: Listing, name: str, grounded: Grounded, may_ask: bool
    ) -> Choice | None:
        """A value that is no id: one of a list's, or one that another function is there to give."""
        if may_ask and name in intent.clues and self._choose_value(intent, name, grounded):
            return None
        if not listing.function.is_write and (reader := self._find_named()):
            if not (step := lookups.find_step(self._sheet, reader)):
                return reader
            if (value := read_reply(step.value).record.get(name)) is not None:
                grounded.arguments[name], grounded.sources[name] = value, f"{name} of {step.name}"
                return None
        for source in self._list_givers(name) if name in listing.outline["required"] else ():
            if step := next((each for each in self._steps if each.name == source.function.name), None):
                reading = read_reply(step.value)
                records = [reading.record, *(rows[0] for rows in reading.tables.values())]
                if values := [v for record in records for key, v in record.items() if key.rpartition(".")[2] == name]:
                    grounded.arguments[name], grounded.sources[name] = values[0], f"{name} of {step.name}"
            elif may_ask and (terms := self._write_search(source)).keys() >= set(source.outline["required"]):
                return lookups.to_choice(source, terms)
        return None

    def _find_named(self) -> Choice | None:
        """The read of a record that the message names. A booking has the cities for "is there a later flight?"."""
        readers = (
            lookups.to_choice(each, {name: as_typed(code, each.outline["properties"][name])})
            for code, kind in list_named_ids(self._sheet).items()
            for each in lookups.list_reads_by_id(self._sheet)
            for name in each.outline["required"]
            if each.outline["required"] == [name] and kind == find_subject(each.function.name)
        )
        return next(readers, None)

    def _choose_value(self, intent: Intent, name: str, grounded: Grounded) -> bool:
        """Among those that the last list had under its name, as for "the latest slot"."""
        for step in (step for each in self._sheet.conversation.history[-1:] for step in list_asked_for(each)):
            values = {show_value(each, 60): each for each in read_reply(step.value).list_values(name)}
            chosen = pick_moment(list(values), f"{self._message} {intent.request}")
            if not chosen and 1 < len(values) <= 2 * MAX_OPTIONS:
                request = self._sheet.note_days(intent.request or self._message)
                chosen = choose(self._sheet.round, list(values), request, spell_out(name), twice=True)
            if chosen:
                grounded.arguments[name], grounded.sources[name] = values[chosen], f"{name} of {step.name}"
        return name in grounded.arguments

    def _apply_change(self, change: Change, intent: Intent, listing: Listing, grounded: Grounded) -> Choice | None:
        reader = lookups.find_reader(self._sheet, grounded.arguments) or lookups.find_sole_reader(self._sheet, listing)
        name = change.name
        step = lookups.find_step(self._sheet, reader) if reader else None
        if reader and not step:
            return reader
        before = (
            _find_before(read_reply(step.value).record, name, listing)
            if step
            else self._find_in_row(name, listing, grounded)
        )
        if (value := change.apply(before)) is not None:
            grounded.arguments[name], grounded.sources[name] = value, f"a change from {before}"
        elif (not step or step.outcome == "done") and not _is_mistaken(change, intent, listing):
            plain = self._grounding.check(listing, {name: intent.clues.get(name)}, intent.request)
            grounded.arguments |= plain.arguments
            grounded.sources |= plain.sources
        return None

    def _find_in_row(self, name: str, listing: Listing, grounded: Grounded) -> Any:
        """Where no read gives the thing alone, its value in a list that this turn has read."""
        for key in listing.outline["required"]:
            if kind := find_kind(listing, key, self._sheet.functions):
                things = (thing for step in self._steps for thing in find_things(step, kind, key))
                return next((each.raw.get(name) for each in things if each.id == grounded.arguments.get(key)), None)
        return None

    def _list_givers(self, name: str) -> list[Listing]:
        """A read whose description names the value, and which does not take it, such as a geocoder for a latitude."""
        wanted = list_stems(name)
        names = (
            each.name
            for each in self._sheet.functions.values()
            if wanted and not each.is_write and wanted <= list_stems(each.description[:300])
            if not wanted & list_stems(" ".join(each.parameters.get("properties", ())))
        )
        return [listing for listing in map(self._sheet.get_listing, names) if listing.outline["required"]][:1]

    def _validate(self, intent: Intent) -> Intent:
        listing = self._sheet.get_listing(intent.name)
        outline = listing.outline
        if is_update(listing.function):
            intent = replace(intent, arguments=self._drop_search_terms(intent, listing))
        is_bare = intent.arguments.keys() <= set(outline["required"]) < outline["properties"].keys()
        if is_update(listing.function) and is_bare and self._only_names_record(listing):
            return replace(intent, problem=NO_CHANGE)
        try:
            # In the order in which the model writes them, so that its next prompt is the one that the server holds.
            arguments = {name: intent.arguments[name] for name in outline["properties"] if name in intent.arguments}
            return replace(intent, arguments=check_choice(listing, arguments).arguments, problem="")
        except Refused as refusal:
            return replace(intent, missing=refusal.details.get("missing", []), problem=refusal.message)

    def _drop_search_terms(self, intent: Intent, listing: Listing) -> dict[str, Any]:
        """An address by which the record was found is one that it has already."""
        steps = (
            step
            for each in (*self._sheet.conversation.history, self._sheet.conversation.current)
            for step in each.steps
        )
        terms = [
            v
            for s in steps
            if not s.is_write and (read_reply(s.value).tables or find_subject(s.name) in PEOPLE)
            for v in s.arguments.values()
            if "@" in str(v)
        ]
        return {n: v for n, v in intent.arguments.items() if v not in terms or n in listing.outline["required"]}

    def _only_names_record(self, listing: Listing) -> bool:
        required = dict.fromkeys(listing.outline["required"])
        reader = lookups.find_reader(self._sheet, required)
        return bool(required) and all(is_identifier(name) or (reader and name in reader.arguments) for name in required)

    def _write_search(self, listing: Listing) -> dict[str, Any]:
        name = listing.function.name
        if name not in self.searches:
            calls = self._sheet.pick([listing]) if listing.outline["properties"] else []
            self.searches[name] = calls[0][1] if calls else {}
        written = {key: value for key, value in self.searches[name].items() if not is_identifier(key)}
        return self._grounding.check(listing, written, "", may_work_out=False).arguments


def _is_mistaken(change: Change, intent: Intent, listing: Listing) -> bool:
    """Whether "two more" would set the count to 2."""
    about = f"{change.name} {listing.outline['properties'][change.name].get('description', '')}"
    return intent.clues.get(change.name) == abs(change.amount) and not list_stems(about) & RELATIVE


def _find_before(record: dict[str, Any], name: str, listing: Listing) -> Any:
    """The `amount` of `update_direct_debit` may be the record's `direct_debit_amount`."""
    own, whole = list_stems(name), list_stems(f"{name} {listing.function.name}")
    values = [value for key, value in record.items() if set() < own < list_stems(key) <= whole]
    return record.get(name, values[0] if len(values) == 1 else None)
