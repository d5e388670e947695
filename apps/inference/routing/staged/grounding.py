"""Keeps of a small model's arguments only what the conversation holds, and says where each came from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Conversation
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.profile import PROFILE
from apps.inference.routing.staged.records import is_identifier, is_label, list_stems
from apps.inference.text import to_json
from apps.inference.values.known import KnownValues, Source
from apps.inference.values.reading import Value, find_values

# Gives the model's belief that a value, which is nowhere written, follows from what was said.
Weigh = Callable[[str, Any], float]

RECENT_TURNS = 6
MOST_WORKED_OUT_WORDS = 6
QUERY_CHARACTERS = 300
# The share of a text's words that have to have been said.
LEAST_SHARED_WORDS = 0.6
STATED_DEFAULT = re.compile(r"\bdefault(?:s to| is| value is|:) ['\"]?([\w-]+(?:\.\d+)?)(?!\w| \w)", re.IGNORECASE)
ID_WORDS = list_stems("id ids iid uuid sku index ref reference number new old")
NOTHING: tuple[Any, ...] = (None, "", "None", "null", "unknown", [], {})
WORKED_OUT = "worked out by the model"


@dataclass(slots=True)
class Grounded:
    arguments: dict[str, Any] = field(default_factory=dict)
    # For the trace: where each argument came from, and the values that were taken out.
    sources: dict[str, str] = field(default_factory=dict)
    withheld: dict[str, Any] = field(default_factory=dict)


class Grounding:
    def __init__(self, conversation: Conversation, language: str) -> None:
        self._conversation, self._language = conversation, language
        self._known = KnownValues(conversation)
        self._exchanges = [*conversation.history[-RECENT_TURNS:], conversation.current]

    def check(self, listing: Listing, written: dict[str, Any], weigh: Weigh) -> Grounded:
        outline, grounded = listing.outline, Grounded()
        written = self._place_numbers(written, outline["properties"])
        for name, schema in outline["properties"].items():
            value, is_required = written.get(name), name in outline["required"]
            if _is_nothing(value, schema):
                continue
            value, source = self._check_value(name, value, schema, listing)
            least = PROFILE.least_required if is_required else PROFILE.least_optional
            if isinstance(value, bool) and listing.function.is_write and not list_stems(name) & self._stems:
                least = PROFILE.least_switch
            if not is_required:
                source = self._doubt_option(name, value, source, listing)
            if source is None and (before := self._find_change(name, value, written)) is not None:
                source = f"a change from {before}"
            if source is None and _is_default(value, schema):
                source = "its default" if is_required else ""
            if source is None:
                source = WORKED_OUT if weigh(name, self._show(name, value)) >= least else ""
            if source and not self._is_taken(name, value, grounded):
                grounded.arguments[name], grounded.sources[name] = value, source
            elif not _is_default(value, schema):
                grounded.withheld[name] = value
        return grounded

    def _doubt_option(self, name: str, value: Any, source: str | None, listing: Listing) -> str | None:
        """A small model fills options for the sake of it: filters from an old result, and prose of its own."""
        if source is None and isinstance(value, str) and len(value.split()) > MOST_WORKED_OUT_WORDS:
            return ""
        origins = {each.origin for each in self._known.find(value)} if isinstance(value, str) else set()
        is_filter = not (listing.function.is_write or is_identifier(name) or is_label(name))
        return "" if is_filter and origins and origins <= {"result", "answer"} and value[0].isdigit() else source

    def _place_numbers(self, written: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
        """The word after a number says what it counts. A small model gives "3 people" to the first number it can."""
        message, placed = self._conversation.current.message, dict(written)
        counts = {
            name: list_stems(f"{name} {schema.get('description', '')}")
            for name, schema in properties.items()
            if schema.get("type") in ("integer", "number") and not is_identifier(name)
        }
        numbers = [each for each in self._read(message) if each.kind == "number"]
        for number in (each for each in numbers if self.list_numbers().count(each.value) == 1):
            unit = list_stems(" ".join(message[number.start + len(number.text) :].split()[:1]))
            holders = [name for name in counts if written.get(name) == number.value]
            meant = [name for name, stems in counts.items() if stems & unit]
            if len(holders) == len(meant) == 1 and meant[0] not in written:
                placed[meant[0]] = placed.pop(holders[0])
        return placed

    def list_echoes(self, arguments: dict[str, Any]) -> set[str]:
        """The texts that only repeat what the record has. Having just read it, a small model writes it back."""
        ids = [value for name, value in arguments.items() if is_identifier(name)]

        def is_echo(name: str, value: str) -> bool:
            sources = self._known.find(value)
            records = (each.record for each in sources if each.record and each.field == name)
            is_own = any(key in record.values() for record in records for key in ids)
            return is_own and all(each.origin != "visitor" for each in sources)

        return {n for n, v in arguments.items() if isinstance(v, str) and not is_identifier(n) and is_echo(n, v)}

    def find_clue(self, withheld: dict[str, Any]) -> tuple[str, str] | None:
        """Of the ids that were taken out, one that is the visitor's own words, and what kind of value it is."""
        for text in (value for name, value in withheld.items() if is_identifier(name) and isinstance(value, str)):
            kinds = [each.kind for each in self._read(text)]
            is_said = any(text.casefold() in each.message.casefold() for each in self._exchanges)
            if is_said and kinds in ([], ["email"], ["phone"]):
                return text, kinds[0] if kinds else "words"
        return None

    def find_amount(self, arguments: dict[str, Any], name: str) -> float | None:
        """The newest number under `name` in a result about the record that these arguments name."""
        keys = [value for key, value in arguments.items() if key != name and is_identifier(key)]
        records = (source.record for key in keys for source in self._known.find(key) if source.origin == "result")
        return next((record[name] for record in records if record and type(record.get(name)) in (int, float)), None)

    def _find_change(self, name: str, value: Any, written: dict[str, Any]) -> Any:
        """The record's own amount, if the model has added to it or taken from it what the visitor said."""
        before = self.find_amount(written, name) if type(value) in (int, float) else None
        return before if before is not None and abs(value - before) in {1, *self.list_numbers()} else None

    def list_numbers(self) -> list[Any]:
        return [each.value for each in self._read(self._conversation.current.message) if each.kind == "number"]

    def holds_value(self) -> bool:
        """Whether the message has an id, an address, a day or the like, which no mere courtesy has."""
        values = self._read(self._conversation.current.message)
        return any(each.kind in ("code", "email", "phone", "link") or re.search(r"\d", each.text) for each in values)

    def names_known_id(self, arguments: dict[str, Any]) -> bool:
        """Or a known email address or phone number, which stand for a person as an id does."""
        return any(
            source.origin != "instructions" and (is_identifier(name) or source.kind in ("email", "phone"))
            for name, value in arguments.items()
            if isinstance(value, str | int)
            for source in self._known.find(value)
        )

    def list_unused(self, used: list[Any], things: set[str]) -> list[str]:
        """The ids in the message that none of these arguments has. `things` are the stems of what a number can name."""
        text, taken = (
            self._conversation.current.message,
            {_bare(each) for value in used for each in _list_leaves(value)},
        )
        ids = (
            v for v in self._read(text) if v.kind == "code" or (v.kind == "number" and self._is_named(v, text, things))
        )
        return [
            value.text
            for value in ids
            if not any(re.search(rf"(?<!\d){re.escape(_bare(value.value))}(?!\d)", each) for each in taken)
        ]

    def _is_named(self, number: Value, text: str, things: set[str]) -> bool:
        """Such as "#4" or "issue 4"."""
        before = text[: number.start + 1].rstrip("0123456789").split()[-1:]
        is_digits = number.text.lstrip("#").isdigit()
        return is_digits and any("#" in word or list_stems(word) & things for word in before)

    def _check_value(self, name: str, value: Any, schema: dict[str, Any], listing: Listing) -> tuple[Any, str | None]:
        """The value as it is to be sent, and its source: "" if it is made up, and None if only the model can tell."""
        if isinstance(value, list | dict):
            return self._check_members(name, value, schema, listing)
        if isinstance(value, bool):
            is_named = bool(value and (stems := list_stems(name) - list_stems("has include")) and stems <= self._stems)
            return value, "the visitor" if is_named and not listing.function.is_write else None
        if "enum" in schema and not str(value).isdigit():
            stems = list_stems(str(value))
            return value, "the visitor" if stems and stems <= self._stems else self._find_in_results(name, value)
        if is_identifier(name) and "enum" not in schema:
            return self._check_id(name, value, schema)
        if isinstance(value, str) and not re.fullmatch(r"-?\d+(\.\d+)?", value):
            return self._check_text(name, value, schema, listing)
        return value, self._check_number(name, value)

    def _check_members(self, name: str, value: Any, schema: dict[str, Any], listing: Listing) -> tuple[Any, str | None]:
        if isinstance(value, list):
            checked = [self._check_value(name, item, schema.get("items", {}), listing) for item in value]
            members: Any = [item for item, source in checked if source != ""]
        else:
            given = {k: v for k, v in value.items() if v not in NOTHING}
            checked = [
                self._check_value(k, v, schema.get("properties", {}).get(k, {}), listing) for k, v in given.items()
            ]
            members = {key: item for key, (item, source) in zip(given, checked, strict=True) if source != ""}
        sources = [source for _, source in checked if source != ""]
        return (members, None if None in sources else sources[0]) if sources else (value, "")

    def _check_id(self, name: str, value: Any, schema: dict[str, Any]) -> tuple[Any, str | None]:
        """An id is never worked out. It is the visitor's own word, or a result's id of the same kind of thing."""
        wanted = list_stems(name) - ID_WORDS
        for source in self._list_proven(value):
            if source.origin in ("result", "argument") and is_identifier(source.field):
                kind = list_stems(source.field) - ID_WORDS
                if not (wanted and kind) or wanted & kind:
                    return value, _describe(source) if self._is_singled_out(value, source) else None
            elif source.origin in ("visitor", "instructions") and source.kind in ("code", "number"):
                is_stray = source.origin == "instructions" and source.kind == "number"
                if not is_stray and not self._is_another_kind(value, wanted):
                    return value, _describe(source)
        said = " ".join(exchange.message for exchange in self._exchanges)
        is_word = re.fullmatch(r"\S+", str(value)) and re.search(
            rf"(?<![\w@.-]){re.escape(str(value))}(?![\w@-])", said
        )
        if is_word and "@" not in str(value) and (not str(value).isalpha() or str(value).isupper()):
            return value, "" if self._known.find(value) else "the visitor"
        return value, None if re.search(rf"\b{re.escape(str(value))}\b.*[,;]", schema.get("description", "")) else ""

    def _list_proven(self, value: Any) -> list[Source]:
        """A call that failed says nothing of what an id is."""
        return [each for each in self._known.find(value) if not (each.step and each.step.outcome == "failed")]

    def _is_singled_out(self, value: Any, source: Source) -> bool:
        """Whether anything speaks for this row of a list. Asked for an id, a small model takes the first one."""
        if any(each.origin in ("visitor", "answer", "argument") for each in self._known.find(value)):
            return True
        rivals = [s.record for s in self._known if s.step is source.step and s.field == source.field and s.record]
        words = [list_stems(" ".join(str(each)[:200] for each in record.values())) for record in rivals[:200]]
        own = list_stems(" ".join(str(each)[:200] for each in (source.record or {}).values()))
        return len({id(each) for each in rivals}) < 2 or bool((own - set.intersection(*words)) & list_stems(self._said))

    def _show(self, name: str, value: Any) -> Any:
        """An id as what people call its record."""
        if not is_identifier(name):
            return value
        if isinstance(value, list):
            return [self._show(name, each) for each in value]
        records = (
            s.record for s in self._known.find(value) if s.record and s.origin == "result" and is_identifier(s.field)
        )
        return next((each for record in records for key, each in record.items() if is_label(key)), value)

    def _is_another_kind(self, value: Any, wanted: set[str]) -> bool:
        """Whether a result or a call has shown this code to be the id of something else."""
        kinds = [list_stems(s.field) - ID_WORDS for s in self._list_proven(value) if is_identifier(s.field)]
        return isinstance(value, str) and bool(wanted and kinds) and all(kind and not kind & wanted for kind in kinds)

    def _check_number(self, name: str, value: Any) -> str | None:
        sources = self._known.find(value) or self._known.find(abs(float(value)))
        said = next((source for source in sources if source.origin == "visitor"), None)
        return _describe(said) if said else self._find_in_results(name, value)

    def _find_in_results(self, name: str, value: Any) -> str | None:
        """A plain value could be in any result by chance, so its field has to go by a like name."""
        fields = (s for s in self._known.find(value) if s.field and list_stems(s.field) & list_stems(name))
        return next(map(_describe, fields), None)

    def _check_text(self, name: str, text: str, schema: dict[str, Any], listing: Listing) -> tuple[Any, str | None]:
        about = f"{spell_out(name)} {schema.get('description', '')}".lower()
        values = self._read(text)
        whole = values[0] if values and len(values[0].text) >= 0.7 * len(text) else None
        if re.search(r"\be ?mail( address)?$", spell_out(name)) or "format email" in about:
            return text, self._find_exactly(text) if whole and whole.kind == "email" else ""
        if moment := re.match(r"\d{4}-\d\d-\d\d", text):
            return self._check_date(text, moment[0], about)
        if whole and whole.kind in ("email", "phone", "link"):
            return text, self._find_exactly(whole.value)
        if whole and whole.kind in ("date", "time"):
            return text, self._find_exactly(whole.value) or None
        if re.fullmatch(r"\W*(the |your |my )?" + re.escape(spell_out(name)) + r"\W*", spell_out(text)):
            return text, ""
        source = self._check_words(text)
        if source is None and _is_question(name, listing):
            # Given a search, a small model often writes the answer that it expects.
            return self._conversation.current.message[:QUERY_CHARACTERS], "the visitor"
        return text, source

    def _check_date(self, text: str, day: str, about: str) -> tuple[str, str | None]:
        """Small models count days badly. Where the visitor named one day, code's reading of it stands."""
        rest = text.removeprefix(day) or ("T00:00:00Z" if "format date-time" in about else "")
        named = [value for value in self._read(self._conversation.current.message) if value.kind == "date"]
        if source := self._find_exactly(day):
            meant = next((v.value for v in named if day in v.others and all(day != o.value for o in named)), day)
            is_weekday = any(day in v.others and not re.search(r"\d", v.text) for v in named)
            return f"{meant if is_weekday else day}{rest}", source
        return (
            (f"{named[0].value}{rest}", "the visitor")
            if len(named) == 1 and not re.search(r"\d{4}", named[0].text)
            else (text, None)
        )

    def _check_words(self, text: str) -> str | None:
        if source := next((s for s in self._known.find(text) if s.origin in ("result", "argument")), None):
            return _describe(source)
        # A place is often wanted with its state's or country's code, which people leave out.
        words = _list_words(re.sub(r", [A-Z]{2}$", "", text))
        numbers = {word for word in words if word.isdigit()}
        for origin, given in (("the visitor", self._words), ("the instructions", self._instruction_words)):
            if words and numbers <= given and len(words & given) >= LEAST_SHARED_WORDS * len(words):
                return origin
        return None

    def _find_exactly(self, value: Any) -> str:
        return next(map(_describe, self._known.find(value)), "")

    def _is_taken(self, name: str, value: Any, grounded: Grounded) -> bool:
        """One code is not the id of two things."""
        is_code = isinstance(value, str) and is_identifier(name) and not value.isdigit()
        return is_code and value in grounded.arguments.values()

    def _read(self, text: str) -> tuple[Value, ...]:
        return find_values(text, now=self._conversation.now, language=self._language)

    @cached_property
    def _said(self) -> str:
        return " ".join(f"{exchange.message} {exchange.answer}" for exchange in self._exchanges)

    @cached_property
    def _stems(self) -> set[str]:
        return list_stems(" ".join(exchange.message for exchange in self._exchanges))

    @cached_property
    def _words(self) -> set[str]:
        return _list_words(self._said)

    @cached_property
    def _instruction_words(self) -> set[str]:
        return {word for word in _list_words(self._conversation.instructions) if not word.isdigit()}


def _describe(source: Source) -> str:
    return f"{source.field} of {source.command}" if source.command else f"the {source.origin}"


def _is_question(name: str, listing: Listing) -> bool:
    """Whether it is the one argument of a search through prose."""
    is_alone = list(listing.outline["properties"]) == listing.outline["required"] == [name]
    return is_alone and not listing.function.is_write and name in ("query", "question", "text")


def _list_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\d+|[^\W\d_]+", text.casefold())}


def _list_leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _list_leaves(member)
    else:
        yield value


def _bare(value: Any) -> str:
    return str(value).removeprefix("#").casefold()


def _is_nothing(value: Any, schema: dict[str, Any]) -> bool:
    return value is None or (value in NOTHING and value not in schema.get("enum", ()))


def _is_default(value: Any, schema: dict[str, Any]) -> bool:
    """Many descriptions give it only in words."""
    stated = STATED_DEFAULT.search(schema.get("description", ""))
    return value == schema.get("default") or bool(stated and stated[1].lower() == to_json(value).strip('"').lower())
