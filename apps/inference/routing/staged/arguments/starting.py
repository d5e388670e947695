"""Sorts what a small model wrote for a call into the values that stand and those that are still to be found."""

import re
from typing import Any

from apps.inference.conversation import Intent
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.arguments.changes import find_change
from apps.inference.routing.staged.arguments.grounding import Grounded, Grounding
from apps.inference.routing.staged.arguments.hints import is_echo
from apps.inference.routing.staged.arguments.ids import as_typed, find_code_kind, list_named_ids, read_clue, trace_id
from apps.inference.routing.staged.arguments.scope import mend_scope
from apps.inference.routing.staged.arguments.sourcing import describe
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.kinds import PEOPLE, find_kind, find_subject
from apps.inference.routing.staged.things.matching import narrow
from apps.inference.routing.staged.things.records import is_identifier, is_label, list_stems
from apps.inference.routing.staged.things.things import Thing
from apps.inference.routing.staged.things.wants import Want
from apps.inference.routing.staged.verbs import is_update
from apps.inference.values.known import to_key

THE_ONE = re.compile(r"(?i)\b(?:the|my) (?:(?:\w+ ){1,3}one\b|one (?:with|for|about|that|from|on|in) [^,.?!]+)")
SAME = re.compile(r"(?i)\bsame (\w+)")
CONTENTS = ("body", "text", "content", "message")


class Starter:
    def __init__(self, sheet: Sheet, grounding: Grounding) -> None:
        self._sheet, self._grounding, self._message = sheet, grounding, sheet.conversation.current.message
        # By each id that this message's calls have taken, its kind.
        self._claimed: dict[Any, str] = {}

    def start(self, listing: Listing, written: dict[str, Any], request: str, part: int) -> Intent:
        """Keeps the values that the conversation holds. The rest is missing, with what the model wrote as clues."""
        name, properties = listing.function.name, listing.outline["properties"]
        written = {key: value for key, value in written.items() if value not in (None, "", []) and key in properties}
        written = _mend_swap(mend_scope(self._sheet, listing, written))
        kinds = {key: kind for key in properties if (kind := find_kind(listing, key, self._sheet.functions))}
        change = find_change(self._sheet, listing, written, request)
        if change and change.span:
            written = {key: value for key, value in written.items() if key in kinds or value != abs(change.amount)}
        later = {*kinds, *([change.name] if change else [])}
        waiting = [each for _, each in list_waiting(self._sheet.conversation) if each.name == name]
        later.update(key for each in waiting for key, value in each.arguments.items() if written.get(key) == value)
        grounded = self._grounding.check(listing, {k: v for k, v in written.items() if k not in later}, request)
        clues = {change.name: written.get(change.name)} if change else {}
        for key in (each for each in kinds if each in written):
            if thing := self._find_other(listing, key, kinds[key], written):
                grounded.arguments[key], grounded.sources[key] = as_typed(thing.id, properties[key]), thing.source
            elif source := self._recall(key, written[key]) or self._trace(written[key], kinds[key], grounded):
                grounded.arguments[key], grounded.sources[key] = as_typed(written[key], properties[key]), source
            elif self._may_be_meant(listing, key, kinds[key], written, request):
                clues[key] = written[key]
        for key in [each for each in clues if each in kinds and each not in listing.outline["required"]]:
            # Asked for annual billing, it sets the period, and then the plan to "annual" as well.
            if kinds[key] not in list_stems(f"{self._message} {request}") and is_echo(clues[key], grounded.arguments):
                del clues[key]
        for earlier in waiting:
            request = request or earlier.request
            kept = {
                key: value
                for key, value in earlier.arguments.items()
                if not read_clue(self._sheet, clues.get(key), key, request)
            }
            grounded.arguments = kept | grounded.arguments
            clues = {key: value for key, value in {**earlier.clues, **clues}.items() if key not in grounded.arguments}
        grounded.trace(name, self._sheet.round.stages)
        missing = [
            key
            for key in properties
            if key not in grounded.arguments and (key in clues or key in listing.outline["required"])
        ]
        missing += [key for key in self._list_lost(listing, grounded, clues, request) if key not in missing]
        clues |= {key: value for key, value in grounded.withheld.items() if key in missing}
        return Intent(name, grounded.arguments, missing, part, request, clues)

    def _list_lost(self, listing: Listing, grounded: Grounded, clues: dict[str, Any], request: str) -> list[str]:
        """The made-up options without which a write would be another request. Many APIs require only the ids."""
        lost = [name for name, value in grounded.withheld.items() if not isinstance(value, bool)]
        is_empty = grounded.arguments.keys() | clues.keys() <= set(listing.outline["required"])
        if is_update(listing.function):
            named = [name for name in lost if list_stems(name) <= list_stems(f"{self._message} {request}")]
            return named or lost[:is_empty]
        if not listing.function.is_write:
            same = list_stems(" ".join(SAME.findall(f"{self._message} {request}")).replace("day", "date"))
            return [name for name in lost if list_stems(name) & same and list_named_ids(self._sheet)]
        if any(map(is_label, grounded.arguments)):
            return []
        return ([*filter(is_label, lost)] or [name for name in lost if is_empty and name in CONTENTS])[:1]

    def _may_be_meant(self, listing: Listing, name: str, kind: str, written: dict[str, Any], request: str) -> bool:
        """In a new thing, a small model fills every option. One that the visitor has not spoken of is not looked up."""
        is_new = listing.function.is_write and not is_update(listing.function)
        is_option = name not in listing.outline["required"] and kind != find_subject(listing.function.name)
        is_spoken = kind in list_stems(f"{self._message} {request}") or read_clue(
            self._sheet, written[name], kind, request
        )
        return not (is_new and is_option) or bool(is_spoken)

    def _find_other(self, listing: Listing, name: str, kind: str, written: dict[str, Any]) -> Thing | None:
        """For "the pending one", a small model copies any id from the list that it has just given."""
        if isinstance(value := written[name], list) or str(value).removeprefix("#") in self._message or kind in PEOPLE:
            return None
        scope = {key: each for key, each in written.items() if key != name}
        want = Want(sheet=self._sheet, listing=listing, name=name, kind=kind, scope=scope)
        things, words = want.list_things(), want.list_words(" ".join(THE_ONE.findall(self._message)))
        own = next((thing for thing in things if to_key(thing.id) == to_key(value)), None)
        best = narrow(things, words) if own and not own.words & words else []
        return want.find_ranked(things) or (best[0] if len(best) == 1 else None)

    def _was_shown(self, value: Any) -> bool:
        """The model sees no results, so a number that only those hold is a guess, though something has it."""
        sources = self._grounding.known.find(value)
        # In a later round, it is code that has taken it from this turn's.
        is_known = any(each.origin != "result" or each.age == 0 for each in sources)
        return is_known or not self._sheet.conversation.is_for_visitor

    def _is_pronoun(self, value: Any, kind: str) -> bool:
        """In "the printer one", there is no number 1."""
        said = " ".join(each.message for each in (*self._sheet.conversation.history, self._sheet.conversation.current))
        return str(value) == "1" and not re.search(rf"(?i)(?<!\d)1(?!\d)|\b(?:number|{re.escape(kind)}\w*) one\b", said)

    def _recall(self, name: str, value: Any) -> str:
        """A digression may be about the thing that an open request is for."""
        is_open = any(each.arguments.get(name) == value for _, each in list_waiting(self._sheet.conversation))
        return "an open request" if is_open else ""

    def _trace(self, value: Any, kind: str, grounded: Grounded) -> str:
        """The source of an id, or of a list's first. One number is not two things' id, nor an id and a count."""
        sources = []
        for each in value if isinstance(value, list) else [value]:
            is_other = find_code_kind(self._sheet, each) not in ("", kind) or _is_phone(each, self._message)
            source = None if is_other else trace_id(self._grounding.known, each, kind)
            if source and source.origin == "result" and str(each).isdigit() and not self._was_shown(each):
                return ""
            if source and source.origin == "visitor" and self._is_pronoun(each, kind):
                return ""
            is_used = any(to_key(each) == to_key(other) for other in grounded.arguments.values())
            if not source or (
                source.origin == "visitor" and (is_used or self._claimed.setdefault(to_key(each), kind) != kind)
            ):
                return ""
            sources.append(source)
        return describe(sources[0])


def _mend_swap(written: dict[str, Any]) -> dict[str, Any]:
    """To swap A for B, a small model may write [A, B] as the old things and [B, A] as the new, or all on offer."""
    for name, old in written.items():
        if not (isinstance(old, list) and isinstance(new := written.get(f"new_{name}"), list)):
            continue
        if len(old) == 2 and new == old[::-1]:
            return written | {name: old[:1], f"new_{name}": old[1:]}
        if len(new) != len(old) and is_identifier(name):
            return {key: value for key, value in written.items() if key != f"new_{name}"}
    return written


def _is_phone(value: Any, message: str) -> bool:
    return bool(
        re.search(rf"(?i)\b(?:my number|(?:phone|mobile)(?: number)?)(?: is|:)? {re.escape(str(value))}\b", message)
    )
