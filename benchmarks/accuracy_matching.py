"""The Berkeley Function Calling Leaderboard's rules for a right answer."""

import re
from itertools import permutations
from typing import Any

from apps.inference.conversation import Choice

# The leaderboard lists "" among an argument's accepted values when it may be left out.
MAY_BE_LEFT_OUT = ""


def is_right(choices: list[Choice], expected: list[dict[str, Any]]) -> bool:
    """The expected calls, in any order, and no others."""
    return len(choices) == len(expected) and any(
        all(
            choice.name in call and _matches_object(choice.arguments, call[choice.name])
            for choice, call in zip(order, expected, strict=True)
        )
        for order in permutations(choices)
    )


def _matches_object(given: Any, accepted: dict[str, list[Any]]) -> bool:
    return (
        isinstance(given, dict)
        and given.keys() <= accepted.keys()
        and all(
            any(_matches(given[name], value) for value in values) if name in given else MAY_BE_LEFT_OUT in values
            for name, values in accepted.items()
        )
    )


def _matches(given: Any, accepted: Any) -> bool:
    if isinstance(accepted, dict):
        return _matches_object(
            given, {name: each if isinstance(each, list) else [each] for name, each in accepted.items()}
        )
    if isinstance(accepted, list):
        return isinstance(given, list) and len(given) == len(accepted) and all(map(_matches, given, accepted))
    if isinstance(accepted, str):
        return isinstance(given, str) and _standardise(given) == _standardise(accepted)
    return given == accepted and isinstance(given, bool) == isinstance(accepted, bool)


def _standardise(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
