"""Judges what a small model wrote in the place of an id: the id itself, words for the thing, or an invention."""

import re
from difflib import get_close_matches
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.kinds import ID_WORDS, PEOPLE, find_field_kind, find_kind, find_subject
from apps.inference.routing.staged.things.records import is_identifier, list_stems, stem
from apps.inference.values.known import KnownValues, Source, to_key

# A shorter id may be any count or any day of the month.
TELLING_CHARACTERS = 3
NOUN_CHARACTERS = 60
PREFIX = re.compile(r"#?([A-Za-z]+[-_]?)\d")
DIRECTIONS = dict.fromkeys(("from", "source", "origin"), "from") | dict.fromkeys(("to", "destination"), "(?:in)?to")
# After these, four digits are the end of a card's number.
CARD = re.compile(r"(?:master)?card|visa|amex|ending|ends")
BARE_ID = re.compile(r"(?i)\b(?:on|about|status of|happened to) (?!19\d\d\b|20\d\d\b)\d{4,}[?.!,]?$")
PLACEHOLDER = list_stems("here unknown provide provided user example placeholder current actual none null")


def trace_id(known: KnownValues, value: Any, kind: str) -> Source | None:
    """Where the conversation has it, unless that shows it to be the id of something else."""
    # A call that failed says nothing of what an id is.
    sources = [each for each in known.find(value) if not (each.step and each.step.outcome == "failed")]
    typed = [each for each in sources if each.step and is_identifier(each.field)]
    own = [each for each in typed if find_field_kind(each.field) in (kind, "")]
    said = [each for each in sources if each.origin == "visitor" and each.kind in ("code", "number") and not each.form]
    said = [
        each for each in said if not (each.kind == "number" and CARD.fullmatch(each.label) and len(str(value)) == 4)
    ]
    if len(str(value)) >= TELLING_CHARACTERS:
        given = [each for each in sources if each.origin == "instructions" and each.kind == "code"]
        return next(iter(own if typed else said + given), None)
    is_shown = any(each.origin in ("answer", "visitor") for each in sources)
    passed = [each for each in own if each.origin == "argument" or is_shown]
    return next(iter([each for each in said if each.age == 0 or each.label] + passed), None)


def is_said_as_is(sheet: Sheet, value: Any) -> bool:
    """Whether it is one word of the visitor's, as an id with no digit in it is, or words that they call an id."""
    said = " ".join(each.message for each in (*sheet.conversation.history, sheet.conversation.current))
    if isinstance(value, str) and re.search(rf"\b(?i:id|sku)(?: is|:)? ['\"]?{re.escape(value)}(?![\w@-])", said):
        return True
    is_word = isinstance(value, str) and re.fullmatch(r"[^\s@]+", value)
    return bool(is_word and re.search(rf"(?<![\w@.-]){re.escape(value)}(?![\w@-])", said))


def read_clue(sheet: Sheet, value: Any, kind: str, request: str) -> str:
    """The value, if it is what the visitor calls the thing."""
    is_text = isinstance(value, str) and ("@" not in value or kind in PEOPLE)
    words = list_stems(value) - ID_WORDS - PLACEHOLDER - {kind} if is_text else set()
    exchanges = (*sheet.conversation.history[-4:], sheet.conversation.current)
    said = list_stems(" ".join([request, *(f"{each.message} {each.answer}" for each in exchanges)]))
    is_words = words and not any(map(str.isdigit, words - said)) and not all(map(str.isdigit, words))
    # The model may have put them into English.
    return value.replace("_", " ") if is_words and (words & said or sheet.language != "en") else ""


def read_direction(name: str, request: str) -> str:
    """For `from_account_id`, the words after "from"."""
    preposition = DIRECTIONS.get(spell_out(name).partition(" ")[0])
    found = preposition and re.findall(
        rf"(?i)\b{preposition} ((?:(?!(?:from|to|into|and)\b)[\w'-]+ ?){{1,4}})", request
    )
    return found[-1].strip() if found and not re.match(r"(?i)(?:it|there|that)\b", found[-1]) else ""


def list_named_ids(sheet: Sheet) -> dict[str, str]:
    """The message's codes, and its numbers such as "#4" or "issue 4", each with its kind if the message gives one."""
    message, subjects, ids = sheet.conversation.current.message, set(map(find_subject, sheet.functions)), {}
    for value in sheet.read(message):
        before = message[max(value.start - NOUN_CHARACTERS, 0) : value.start + value.text.startswith("#")]
        noun = stem("".join(re.findall(r"([^\W\d]+)\W*$", before)))
        kind = noun if noun in subjects else ""
        is_number = value.kind == "number" and value.text.lstrip("#").isdigit()
        if value.kind == "code":
            ids[value.text.removeprefix("#")] = find_code_kind(sheet, value.text) or kind
        elif is_number and (
            kind
            or before.endswith("#")
            or BARE_ID.search(message, max(value.start - NOUN_CHARACTERS, 0), value.end + 1)
        ):
            ids[value.text.removeprefix("#")] = kind
    return ids


def find_code_kind(sheet: Sheet, code: Any) -> str:
    """Going by its first letters, if one kind of id is described as starting so, or has done so in a call."""
    if not (prefix := isinstance(code, str) and PREFIX.match(code)):
        return ""
    like = re.compile(rf"(?i)(?<![\w-]){re.escape(prefix[1])}(?:\d|(?<=-)|(?<=_)|(?<=#\w)\b)")
    exchanges = (*sheet.conversation.history, sheet.conversation.current)
    steps = [step for each in exchanges for step in each.steps if step.outcome == "done"]
    kinds = {
        find_kind(listing, name, sheet.functions)
        for listing in sheet.listings
        for name, schema in listing.outline["properties"].items()
        if is_identifier(name)
        if like.search(schema.get("description", "")) or any(like.search(str(s.arguments.get(name))) for s in steps)
    }
    return kinds.pop() if len(kinds) == 1 else ""


def list_unused(sheet: Sheet, used: list[dict[str, Any]]) -> list[str]:
    """Those of them that none of these arguments has."""
    taken = str(used).casefold()
    return [
        each for each in list_named_ids(sheet) if not re.search(rf"(?<!\d){re.escape(each.casefold())}(?!\d)", taken)
    ]


def mend_ids(sheet: Sheet, listing: Listing, written: dict[str, Any], wish: str = "") -> dict[str, Any]:
    """Puts right an id of the message that the model has copied badly, or has put a number of its own for."""
    kinds, mended = list_named_ids(sheet), dict(written)
    said = str([f"{each.message} {each.answer}" for each in (*sheet.conversation.history, sheet.conversation.current)])
    for name in (each for each in listing.outline["required"] if is_identifier(each) and each in written):
        text, kind = str(written[name]).removeprefix("#"), find_kind(listing, name, sheet.functions)
        taken = {n: v for n, v in mended.items() if is_identifier(n) and (not kind or find_code_kind(sheet, v) != kind)}
        unused = list_unused(sheet, [taken])
        unused = [each for each in unused if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", wish)] or unused
        numbers = [each for each in unused if each.isdigit() and kinds[each] in ("", kind)]
        codes = [each for each in unused if kind and kinds[each] == kind and not each.isdigit()]
        if not re.search(rf"(?<!\w){re.escape(text)}(?!\w)", said):
            garbled = [each for each in unused if not kinds[each] and set(text) <= set(each) and len(text) > 2]
            own = numbers if text.isdigit() else codes or garbled
            close = own if len(own) == 1 else get_close_matches(text, unused, 1, 0.8)
            mended[name] = close[0] if close else written[name]
    return mended


def reroute(sheet: Sheet, listing: Listing, written: dict[str, Any]) -> tuple[Listing, dict[str, Any]]:
    """A read that was given the code of another kind of thing gives way to that thing's own."""
    required = listing.outline["required"]
    if listing.function.is_write or len(required) != 1 or not is_said_as_is(sheet, code := written.get(required[0])):
        return listing, written
    kind = find_code_kind(sheet, code)
    if kind in ("", find_kind(listing, required[0], sheet.functions)):
        return listing, written
    for each in (each for each in sheet.listings if not each.function.is_write):
        names = each.outline["required"]
        if len(names) == 1 and find_subject(each.function.name) == find_kind(each, names[0], sheet.functions) == kind:
            return each, {names[0]: code}
    return listing, written


def as_typed(value: Any, schema: dict[str, Any]) -> Any:
    """The grammar lets any id be words, and a result may hold as a number what a parameter takes as text."""
    if isinstance(value, list):
        return [as_typed(each, schema.get("items", {})) for each in value]
    if schema.get("type") in ("integer", "number") and isinstance(number := to_key(value), int):
        return number
    return str(value) if schema.get("type") == "string" else value
