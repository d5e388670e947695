"""Fills a function's arguments, and keeps only the values that the conversation gave."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from apps.core.errors import Refused
from apps.inference.arguments import check_choice, drop_repeats
from apps.inference.catalogue import Offer
from apps.inference.conversation import Choice, Conversation, Exchange
from apps.inference.grammar import allow_nulls
from apps.inference.round import Round
from apps.inference.staged.evidence import Evidence, is_identifier, list_stems
from apps.inference.staged.prompts import date_hint, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import to_json

MAX_OPTIONAL = 16
MAX_CALLS = 8
MIN_GIVEN = 0.25
FILL_ONE = 'Write the arguments as compact JSON, like {"a":1}. Leave out what was not given.'
FILL_MANY = (
    'Write the arguments as compact JSON, like [{"a":1}], one object per call needed. Leave out what was not given.'
)
REPAIR = "\n{written} is not valid. {problem}"
GIVEN = "Can {name} = {value} be worked out from what the user said? Answer yes or no."
# Offered a list for a request that names one thing, a small model pads it.
SEVERAL = re.compile(r"\b(?:and|or|also|both|each|then|vs|versus|et|und|y|e|en|и)\b|[&;、和与]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Filled:
    choices: list[Choice] = field(default_factory=list)
    # With no choices: the required arguments to ask for, or none if the values were given but are not valid.
    missing: list[str] = field(default_factory=list)
    problem: str = ""


def narrow_schema(offer: Offer, conversation: Conversation) -> dict[str, Any]:
    """Of a great many optional parameters, those that share most words with the message."""
    properties, said = offer.outline["properties"], list_stems(conversation.current.message)

    def count_shared(name: str) -> int:
        return 2 * len(said & list_stems(name)) + len(said & list_stems(to_json(properties[name])))

    optional = [name for name in properties if name not in offer.outline["required"]]
    left_out = set(sorted(optional, key=count_shared, reverse=True)[MAX_OPTIONAL:])
    return offer.outline | {"properties": {name: each for name, each in properties.items() if name not in left_out}}


def fill(round_: Round, offer: Offer) -> Filled:
    schema = narrow_schema(offer, round_.conversation)
    if not schema["properties"]:
        return Filled([Choice(offer.function.name, {})])
    grammar, question = allow_nulls(schema), FILL_ONE
    if SEVERAL.search(round_.conversation.current.message):
        grammar, question = {"type": "array", "items": grammar, "minItems": 1, "maxItems": MAX_CALLS}, FILL_MANY
    question = date_hint(round_, schema) + question
    for stage in ("fill", "repair"):
        written = ask_for_json(round_, stage, function_messages(round_, offer, schema, question), grammar)
        if written is None:
            break
        filled = _check(round_, offer, schema, written if isinstance(written, list) else [written])
        if filled.choices or filled.missing:
            return filled
        question += REPAIR.format(written=to_json(written), problem=filled.problem)
    return Filled()


def _check(round_: Round, offer: Offer, schema: dict[str, Any], written: list[Any]) -> Filled:
    evidence = Evidence(round_.conversation, f"{offer.function.name} {offer.function.description[:200]}")

    @cache
    def is_implied(name: str, value_json: str) -> bool:
        # "USD" for dollars is a reading, and "London" for no city at all an invention. Only the model can tell.
        messages = function_messages(round_, offer, schema, GIVEN.format(name=name, value=value_json))
        return ask_how_likely(round_, "check", messages) >= MIN_GIVEN

    def is_given(name: str, value: Any) -> bool:
        if value in (None, "", [], {}) or name not in schema["properties"]:
            return False
        parameter = schema["properties"][name]
        # Switches and fixed choices are seldom spelt as the visitor said them, and seldom set without cause.
        is_option = name not in schema["required"] and (isinstance(value, bool) or "enum" in parameter)
        if is_option or value == parameter.get("default") or evidence.holds(value):
            return True
        # No id can be worked out, unless the description lists what each one stands for.
        is_guess = is_identifier(name) and not list_stems(to_json(value)) <= list_stems(to_json(parameter))
        return evidence.has_details and not is_guess and is_implied(name, to_json(value))

    choices, missing, problem = [], [], ""
    for arguments in written:
        if isinstance(arguments, dict):
            arguments = {name: value for name, value in arguments.items() if is_given(name, value)}
        try:
            choices.append(check_choice(offer, arguments))
        except Refused as refusal:
            missing, problem = missing or refusal.details.get("missing", []), refusal.message
    return Filled(_drop_padding(choices, round_.conversation), missing, problem)


def _drop_padding(choices: list[Choice], conversation: Conversation) -> list[Choice]:
    """Without a call that is part of another, or that repeats an earlier turn's beside a new one."""
    choices = [
        each for each in choices if not any(each.arguments.items() < other.arguments.items() for other in choices)
    ]
    earlier = [step for exchange in conversation.history for step in exchange.steps]
    new = drop_repeats(choices, replace(conversation, current=Exchange("", earlier)))
    said = Evidence(replace(conversation, history=()))
    return [choice for choice in choices if not new or choice in new or said.holds(choice.arguments)]
