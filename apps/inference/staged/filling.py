"""Fills a function's arguments, and keeps only the values that the conversation gave."""

import re
from dataclasses import dataclass, field
from typing import Any

from apps.core.errors import Refused
from apps.inference.arguments import check_choice
from apps.inference.catalogue import Offer
from apps.inference.conversation import Choice, Conversation
from apps.inference.dates import resolve_dates
from apps.inference.round import Round
from apps.inference.staged.prompts import date_hint, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import spell_out, to_json

MAX_OPTIONAL = 12
MAX_CALLS = 8
MIN_GIVEN = 0.5
FILL = (
    "Write the arguments as a one-line JSON list, with an object for each call that the request needs. "
    "Leave out what the user did not give."
)
REPAIR = "\nNot {written}: {problem}"
GIVEN = "Does the request say that {name} is {value}? Answer yes or no."


@dataclass(frozen=True, slots=True)
class Filled:
    choices: list[Choice] = field(default_factory=list)
    # With no choices: the required arguments to ask for, or none if the values were given but are not valid.
    missing: list[str] = field(default_factory=list)


def narrow_schema(offer: Offer, conversation: Conversation) -> dict[str, Any]:
    """Of a great many optional parameters, those that share most words with the message."""
    schema = offer.outline
    optional = [name for name in schema["properties"] if name not in schema["required"]]
    if len(optional) <= MAX_OPTIONAL:
        return schema
    said = _stems(conversation.current.message)
    optional.sort(
        key=lambda name: -2 * len(said & _stems(name)) - len(said & _stems(to_json(schema["properties"][name])))
    )
    left_out = set(optional[MAX_OPTIONAL:])
    return schema | {"properties": {name: each for name, each in schema["properties"].items() if name not in left_out}}


def fill(round_: Round, offer: Offer, schema: dict[str, Any]) -> Filled:
    if not schema["properties"]:
        return Filled([Choice(offer.function.name, {})])
    # A grammar that demands a value gets one, made up if need be. Null is the way out.
    nullable = {name: {"anyOf": [each, {"type": "null"}]} for name, each in schema["properties"].items()}
    grammar = {"type": "array", "items": schema | {"properties": nullable}, "minItems": 1, "maxItems": MAX_CALLS}
    question = date_hint(round_, schema) + FILL
    for name in ("fill", "repair"):
        written = ask_for_json(round_, name, function_messages(round_, offer, schema, question), grammar)
        if not isinstance(written, list):
            break
        filled, problem = _check(round_, offer, schema, written)
        if filled.choices or filled.missing:
            return filled
        question += REPAIR.format(written=to_json(written), problem=problem)
    return Filled()


def _check(round_: Round, offer: Offer, schema: dict[str, Any], written: list[Any]) -> tuple[Filled, str]:
    choices, missing, problem = [], [], ""
    evidence = Evidence(round_.conversation)
    verdicts: dict[str, bool] = {}

    def is_given(name: str, value: Any) -> bool:
        if value in (None, "", [], {}) or name not in schema["properties"]:
            return False
        if value == schema["properties"][name].get("default") or evidence.holds(value):
            return True
        # "USD" for dollars is a reading, and "London" for no city at all an invention. Only the model can tell.
        if (question := GIVEN.format(name=name, value=to_json(value))) not in verdicts:
            messages = function_messages(round_, offer, schema, question)
            verdicts[question] = ask_how_likely(round_, "check", messages) >= MIN_GIVEN
        return verdicts[question]

    for arguments in written:
        if isinstance(arguments, dict):
            arguments = {name: value for name, value in arguments.items() if is_given(name, value)}
        try:
            choices.append(check_choice(offer, arguments))
        except Refused as refusal:
            missing, problem = missing or refusal.details.get("missing", []), refusal.message
    return Filled(choices, missing), problem


class Evidence:
    """The words and numbers that a value may be taken from."""

    def __init__(self, conversation: Conversation) -> None:
        exchanges = [*conversation.history[-4:], conversation.current]
        said = " ".join(f"{exchange.message} {exchange.answer}" for exchange in exchanges)
        dates = map(str, resolve_dates(said, conversation.now.date()).values())
        results = (to_json([step.arguments, step.value])[:100_000] for each in exchanges for step in each.steps)
        text = " ".join([conversation.instructions, said, *dates, *results])
        self._stems = _stems(text)
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", text)
        self._numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", f"{text} {plain}")}

    def holds(self, value: Any) -> bool:
        if isinstance(value, bool) or value is None:
            return False
        if isinstance(value, int | float):
            return abs(value) < 1e300 and not self._numbers.isdisjoint((float(abs(value)), round(abs(value) * 100, 6)))
        if isinstance(value, str):
            stems = _stems(value)
            return bool(stems) and len(stems & self._stems) * 2 >= len(stems) and _digits(stems) <= self._stems
        return all(map(self.holds, value.values() if isinstance(value, dict) else value))


def _stems(text: str) -> set[str]:
    words = re.findall(r"\d+|[^\W\d]+", f"{spell_out(text)}")
    return {word.lstrip("0") or "0" if word.isdigit() else word.removesuffix("s")[:5] for word in words}


def _digits(stems: set[str]) -> set[str]:
    return {stem for stem in stems if stem.isdigit()}
