"""Puts right the names that say where a call applies, such as an owner and a repository."""

import re
from typing import Any

from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.records import is_identifier

# So many functions require a parameter that names a place to work in.
LEAST_SHARING = 4
NAME = re.compile(r"\w[\w.-]*\w")


def mend_scope(sheet: Sheet, listing: Listing, written: dict[str, Any]) -> dict[str, Any]:
    """A small model glues the next word to such a name, repeats one for the other, or leaves it out in a follow-up."""
    conversation, mended = sheet.conversation, dict(written)
    exchanges = (*conversation.history, conversation.current)
    said = set(NAME.findall(" ".join([conversation.instructions, *(f"{e.message} {e.answer}" for e in exchanges)])))
    steps = [step for exchange in exchanges for step in exchange.steps if step.outcome != "failed"]
    for name in (each for each in listing.outline["required"] if _is_scope(sheet, listing, each)):
        value, earlier = written.get(name), [step.arguments[name] for step in steps if name in step.arguments]
        if isinstance(value, str) and NAME.fullmatch(value) and value.casefold() not in map(str.casefold, said):
            starts = (each for each in said if re.match(rf"{re.escape(each)}[\d_-]", value))
            mended[name] = max(starts, key=len, default=value)
        if earlier and (value is None or list(written.values()).count(value) > 1):
            mended[name] = earlier[-1]
    return mended


def _is_scope(sheet: Sheet, listing: Listing, name: str) -> bool:
    is_text = listing.outline["properties"][name].get("type") == "string" and not is_identifier(name)
    sharing = sum(name in each.parameters.get("required", ()) for each in sheet.functions.values()) if is_text else 0
    return sharing >= max(LEAST_SHARING, len(sheet.functions) / 2)
