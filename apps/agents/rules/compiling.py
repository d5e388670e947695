"""A rule with its expressions compiled."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from apps.agents.rules.expressions import Expression, check_name, compile_condition, compile_expression
from apps.agents.specs import RuleSpec
from apps.core.errors import Refused

# What a rule and a task's step both know of the conversation.
CONTEXT = frozenset(("visitor", "now", "earlier"))


@dataclass(frozen=True, slots=True)
class Lookup:
    name: str
    command: str
    arguments: dict[str, Expression]


class Rule:
    def __init__(self, spec: RuleSpec) -> None:
        self.spec, self.lookups = spec, []
        # Each, by its place in the rule.
        self.expressions: dict[str, Expression] = {}
        names = CONTEXT | {"args"}
        for name, lookup in spec.lookups.items():
            arguments = {}
            for argument, source in lookup.arguments.items():
                with placing(place := f"lookups.{name}.arguments.{argument}"):
                    text = source if isinstance(source, str) else json.dumps(source)
                    arguments[argument] = self.expressions[place] = compile_expression(text, names)
            with placing(f"lookups.{name[:64]}"):
                check_name(name, names)
            self.lookups.append(Lookup(name, lookup.command, arguments))
            names |= {name}
        with placing("require"):
            self.condition = self.expressions["require"] = compile_condition(spec.require, names)
        self.earlier = {name for each in self.expressions.values() for name in each.list_members("earlier") if name}


@contextmanager
def placing(place: str) -> Iterator[None]:
    """Starts the message of any refusal inside with the place."""
    try:
        yield
    except Refused as refusal:
        raise Refused(refusal.code, f"{place}: {refusal.message}", field=place.partition(".")[0]) from None
