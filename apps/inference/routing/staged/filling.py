"""Has a small model write a function's arguments, under a grammar."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from apps.core.embeddings.words import STOP_WORDS
from apps.core.errors import Refused
from apps.inference.conversation import Choice, Conversation
from apps.inference.routing.arguments import check_choice
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.grammar import allow_nulls
from apps.inference.routing.round import Round
from apps.inference.routing.staged.evidence import list_stems
from apps.inference.routing.staged.grounding import Grounding
from apps.inference.routing.staged.prompts import date_hint, function_messages
from apps.inference.routing.staged.questions import ask_for_json, ask_for_list
from apps.inference.text import to_json

MAX_OPTIONAL = 16
MAX_SPELT_OUT = 7
MAX_CALLS = 8
FILL_ONE = 'Write the arguments as one line of JSON, like {"a":1,"b":"x"}. '
FILL_MANY = 'Write each call needed, as one line of JSON, like {"calls":[{"a":1,"b":"x"}]}. '
VALUES = "Fill in all that the request gives, in the format described above. Use null for the rest."
FILLER_STEMS = list_stems(" ".join([*STOP_WORDS, "has include all"]))
REPAIR = "\n{written} is not valid. {problem}"
# Offered a list for a request that names one thing, a small model pads it.
SEVERAL = re.compile(r"\b(?:and|or|also|both|each|then|vs|versus|et|und|y|e|en|и)\b|[&;、和与]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Filled:
    choices: list[Choice] = field(default_factory=list)
    # With no choices: the required arguments to ask for, or none if the values were given but are not valid.
    missing: list[str] = field(default_factory=list)
    problem: str = ""


def narrow_schema(listing: Listing, conversation: Conversation) -> dict[str, Any]:
    """Of a great many optional parameters, those that share most words with the message."""
    properties, said = listing.outline["properties"], list_stems(conversation.current.message)

    def count_shared(name: str) -> int:
        return 2 * len(said & list_stems(name)) + len(said & list_stems(to_json(properties[name])))

    optional = [name for name in properties if name not in listing.outline["required"]]
    left_out = set(sorted(optional, key=count_shared, reverse=True)[MAX_OPTIONAL:])
    return listing.outline | {"properties": {name: each for name, each in properties.items() if name not in left_out}}


def fill(round_: Round, listing: Listing) -> Filled:
    schema = narrow_schema(listing, round_.conversation)
    if not schema["properties"]:
        return Filled([Choice(listing.function.name, {})])
    grammar = allow_nulls(schema)
    # Left free to, a small model skips much of what was asked for. What it makes up instead is dropped afterwards.
    grammar["properties"] |= {name: schema["properties"][name] for name in _list_mentioned(round_, listing, schema)}
    if len(schema["properties"]) <= MAX_SPELT_OUT:
        # A grammar keeps its properties in order, so a model that skips one cannot go back for it.
        grammar["required"] = list(schema["properties"])
    is_several = SEVERAL.search(round_.conversation.current.message)
    question = date_hint(round_, schema) + (FILL_MANY if is_several else FILL_ONE) + VALUES
    grounding = Grounding(round_, listing, schema)
    for stage in ("fill", "repair"):
        messages = function_messages(round_, listing, schema, question)
        if is_several:
            written = {"calls": (calls := ask_for_list(round_, stage, messages, grammar, MAX_CALLS))}
        else:
            calls = [written := ask_for_json(round_, stage, messages, grammar)]
        if calls in ([], [None]):
            break
        filled = _check(grounding, listing, calls)
        if filled.choices or filled.missing:
            return filled
        question += REPAIR.format(written=to_json(written), problem=filled.problem)
    return Filled()


def _list_mentioned(round_: Round, listing: Listing, schema: dict[str, Any]) -> Iterator[str]:
    """The optional parameters that the message names, or names a choice of."""
    said = list_stems(round_.conversation.current.message) - list_stems(listing.function.name)
    for name, parameter in schema["properties"].items():
        choices = parameter.get("items", parameter).get("enum", ())
        spellings = (list_stems(text) - FILLER_STEMS for text in (name, *choices) if isinstance(text, str))
        if name not in schema["required"] and any(stems and stems <= said for stems in spellings):
            yield name


def _check(grounding: Grounding, listing: Listing, calls: list[Any]) -> Filled:
    choices, failed = [], Filled()
    for arguments in calls:
        try:
            choices.append(
                check_choice(listing, grounding.keep_given(arguments) if isinstance(arguments, dict) else None)
            )
        except Refused as refusal:
            failed = Filled(missing=failed.missing or refusal.details.get("missing", []), problem=refusal.message)
    return replace(failed, choices=grounding.drop_padding(choices))
