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
from apps.inference.staged.evidence import Evidence, is_identifier, is_query, list_stems
from apps.inference.staged.prompts import date_hint, function_messages
from apps.inference.staged.questions import ask_for_json, ask_how_likely
from apps.inference.text import to_json

MAX_OPTIONAL = 16
MAX_SPELT_OUT = 7
MAX_CALLS = 8
MAX_ADDED_WORDS = 8
MIN_GIVEN = 0.5
MIN_OPTIONAL_GIVEN = 0.6
FILL_ONE = 'Write the arguments as one line of JSON, like {"a":1,"b":null}. Use null for what was not given.'
FILL_MANY = (
    'Write each call needed, as one line of JSON, like {"calls":[{"a":1,"b":null}]}. Use null for what was not given.'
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
    if len(schema["properties"]) <= MAX_SPELT_OUT:
        # A grammar keeps its properties in order, so a model that skips one cannot go back for it.
        grammar["required"] = list(schema["properties"])
    if is_several := SEVERAL.search(round_.conversation.current.message):
        # Inside an object, because a small model spreads a bare list over many lines.
        calls = {"type": "array", "items": grammar, "minItems": 1, "maxItems": MAX_CALLS}
        grammar, question = grammar | {"properties": {"calls": calls}, "required": ["calls"]}, FILL_MANY
    question = date_hint(round_, schema) + question
    for stage in ("fill", "repair"):
        written = ask_for_json(round_, stage, function_messages(round_, offer, schema, question), grammar)
        calls = written.get("calls") if is_several and isinstance(written, dict) else [written]
        if written is None or not isinstance(calls, list):
            break
        filled = _check(round_, offer, schema, calls)
        if filled.choices or filled.missing:
            return filled
        question += REPAIR.format(written=to_json(written), problem=filled.problem)
    return Filled()


def _check(round_: Round, offer: Offer, schema: dict[str, Any], written: list[Any]) -> Filled:
    evidence = Evidence(round_.conversation, f"{offer.function.name} {offer.function.description[:200]}")
    message = round_.conversation.current.message
    said = list_stems(message)

    def read(name: str, value: Any) -> Any:
        # Asked for a query, a small model may write the answer that it expects to find.
        is_answer = isinstance(value, str) and len(list_stems(value) - said) > MAX_ADDED_WORDS
        return message if is_answer and is_query(offer.function.name, name) else value

    @cache
    def is_implied(name: str, value_json: str) -> bool:
        # "USD" for dollars is a reading, and "London" for no city at all an invention. Only the model can tell.
        messages = function_messages(round_, offer, schema, GIVEN.format(name=name, value=value_json))
        least = MIN_GIVEN if name in schema["required"] else MIN_OPTIONAL_GIVEN
        return ask_how_likely(round_, "check", messages) >= least

    def is_given(name: str, value: Any) -> bool:
        if value in (None, "", "null", [], {}) or name not in schema["properties"]:
            return False
        parameter = schema["properties"][name]
        # Switches and fixed choices are seldom spelt as the visitor said them, and seldom set without cause.
        is_option = name not in schema["required"] and (isinstance(value, bool) or "enum" in parameter)
        if is_option or value == parameter.get("default") or evidence.holds(value):
            return True
        # A search may well be for the words of its own description.
        if is_query(offer.function.name, name) and not said.isdisjoint(list_stems(to_json(value))):
            return True
        # No id can be worked out, unless the description lists what each one stands for.
        is_guess = is_identifier(name) and not list_stems(to_json(value)) <= list_stems(to_json(parameter))
        return evidence.has_details and not is_guess and is_implied(name, to_json(value))

    choices, missing, problem = [], [], ""
    for arguments in written:
        if isinstance(arguments, dict):
            arguments = {name: read(name, value) for name, value in arguments.items() if is_given(name, value)}
        try:
            choices.append(check_choice(offer, arguments))
        except Refused as refusal:
            missing, problem = missing or refusal.details.get("missing", []), refusal.message
    # Further calls have to differ from the first by a required value, or by one that the visitor gave.
    choices[1:] = [
        choice
        for choice in choices[1:]
        if any(
            value != choices[0].arguments.get(name) and (name in schema["required"] or evidence.holds(value))
            for name, value in choice.arguments.items()
        )
    ]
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
