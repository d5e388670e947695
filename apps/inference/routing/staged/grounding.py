"""Strips from a small model's calls what the conversation did not give."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from apps.inference.conversation import Choice, Exchange
from apps.inference.routing.arguments import drop_repeats
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.round import Round
from apps.inference.routing.staged.evidence import EMAIL, Evidence, is_identifier, is_query, list_stems
from apps.inference.routing.staged.prompts import function_messages
from apps.inference.routing.staged.questions import ask_how_likely
from apps.inference.text import to_json

MIN_GIVEN = 0.5
MIN_OPTIONAL_GIVEN = 0.7
MAX_ADDED_WORDS = 8
STATED_DEFAULT = re.compile(r"\bdefault(?:s to| is| value is|:) ['\"]?([\w-]+(?:\.\d+)?)(?!\w| \w)", re.IGNORECASE)
GIVEN = "Can {name} = {value} be worked out from what the user said? Answer yes or no."


class Grounding:
    def __init__(self, round_: Round, listing: Listing, schema: dict[str, Any]) -> None:
        self._round, self._offer, self._schema = round_, listing, schema
        self._evidence = Evidence(round_.conversation, f"{listing.function.name} {listing.function.description[:200]}")
        self._message = round_.conversation.current.message
        self._said = list_stems(self._message)
        self._is_implied = cache(self._ask_whether_implied)

    def keep_given(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: self._read(name, value) for name, value in arguments.items() if self._is_given(name, value)}

    def drop_padding(self, choices: list[Choice]) -> list[Choice]:
        """Without a call that adds nothing to another, or that repeats an earlier turn's beside a new one."""
        choices = choices[:1] + [choice for choice in choices[1:] if self._differs(choice, choices[0])]
        asked = [self._list_asked(choice) for choice in choices]
        choices = [one for one, own in zip(choices, asked, strict=True) if not any(own < each for each in asked)]
        conversation = self._round.conversation
        earlier = [step for exchange in conversation.history for step in exchange.steps]
        new = drop_repeats(choices, replace(conversation, current=Exchange("", earlier)))
        this_turn = Evidence(replace(conversation, history=()))
        return [choice for choice in choices if not new or choice in new or this_turn.holds(choice.arguments)]

    def _list_asked(self, choice: Choice) -> set[str]:
        return {
            to_json([name, value])
            for name, value in choice.arguments.items()
            if self._evidence.holds(value) or not _is_default(value, self._schema["properties"][name])
        }

    def _is_given(self, name: str, value: Any) -> bool:
        parameter = self._schema["properties"].get(name)
        if value in (None, "", "null", [], {}) or parameter is None:
            return False
        # Switches and fixed choices are seldom spelt as the visitor said them, and seldom set without cause.
        is_option = name not in self._schema["required"] and (isinstance(value, bool) or "enum" in parameter)
        stems = list_stems(to_json(value))
        if (is_option and not any(map(str.isdigit, stems))) or _is_default(value, parameter):
            return True
        if self._evidence.holds(value) or self._is_code(value):
            return True
        # A search may well be for the words of its own description.
        if is_query(self._offer.function.name, name) and stems & self._said:
            return True
        # No email address can be worked out. Nor can an id, unless the description lists what each one stands for.
        is_unlisted_id = is_identifier(name) and not stems <= list_stems(to_json(parameter))
        is_guess = is_unlisted_id or (isinstance(value, str) and EMAIL.fullmatch(value))
        return self._evidence.has_details and not is_guess and self._is_implied(name, to_json(value))

    def _is_code(self, value: Any) -> bool:
        """Such as CAD, for "Canadian dollars"."""
        is_short = isinstance(value, str) and re.fullmatch("[A-Z]{2,3}", value)
        return bool(is_short and re.search(rf"(?<=\w ){value[0]}(?i:{value[1]})", self._message))

    def _ask_whether_implied(self, name: str, value_json: str) -> bool:
        # "USD" for dollars is a reading, and "London" for no city at all an invention. Only the model can tell.
        messages = function_messages(self._round, self._offer, self._schema, GIVEN.format(name=name, value=value_json))
        least = MIN_GIVEN if name in self._schema["required"] else MIN_OPTIONAL_GIVEN
        return ask_how_likely(self._round, "check", messages) >= least

    def _read(self, name: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # Asked for a query, a small model may write the answer that it expects to find.
        if len(list_stems(value) - self._said) > MAX_ADDED_WORDS and is_query(self._offer.function.name, name):
            return self._message
        # It may also close a text with the comma that belongs after it.
        return value if value in self._message else value.removesuffix(",")

    def _differs(self, choice: Choice, first: Choice) -> bool:
        """By a value that was said, or by one that had to be worked out, as the first call's was."""
        if sorted(map(to_json, choice.arguments.values())) == sorted(map(to_json, first.arguments.values())):
            return False
        holds = self._evidence.holds
        return any(
            holds(value) or (name in self._schema["required"] and not holds(first.arguments[name]))
            for name, value in choice.arguments.items()
            if value != first.arguments.get(name)
        )


def _is_default(value: Any, parameter: dict[str, Any]) -> bool:
    """Many descriptions give it only in words."""
    stated = STATED_DEFAULT.search(parameter.get("description", ""))
    return value == parameter.get("default") or bool(stated and stated[1] == to_json(value).strip('"'))
