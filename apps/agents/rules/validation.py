"""Refuses rules that could not be enforced as they are written."""

from collections.abc import Collection
from difflib import get_close_matches

from apps.agents.releases.offers import Offer
from apps.agents.rules.compiling import Rule, placing
from apps.agents.rules.expressions import Expression
from apps.agents.specs import LookupSpec, RuleSpec
from apps.core.errors import Refused
from apps.tools.definitions.shaping import list_arguments
from apps.tools.kinds import KINDS
from apps.tools.kinds.gptscript import GptScriptKind

MAX_RULES = 200
MAX_LOOKUPS = 5
MAX_MESSAGE_CHARACTERS = 500


def check_rules(rules: tuple[RuleSpec, ...], offers: dict[str, Offer]) -> None:
    if len(rules) > MAX_RULES:
        raise Refused("bad_rule", f"An agent has up to {MAX_RULES} rules.", field="rules")
    for number, rule in enumerate(rules, 1):
        try:
            check_rule(rule, offers)
        except Refused as refusal:
            message = f"Rule {number}, on {rule.command[:64]}: {refusal.message}"
            raise Refused("bad_rule", message, field="rules") from None


def check_rule(spec: RuleSpec, offers: dict[str, Offer]) -> Rule:
    with placing("command"):
        require_known(spec.command, offers, "The agent has no command")
    offer = offers[spec.command]
    with placing("message"):
        require(len(spec.message) <= MAX_MESSAGE_CHARACTERS, f"It has up to {MAX_MESSAGE_CHARACTERS} characters.")
    with placing("otherwise"):
        is_clients = KINDS[offer.skill.tool.kind].runs_in_client
        require(not (is_clients and spec.otherwise == "teammate"), "A client runs it, and cannot wait for the team.")
    with placing("lookups"):
        require(len(spec.lookups) <= MAX_LOOKUPS, f"A rule has up to {MAX_LOOKUPS}.")
    for name, lookup in spec.lookups.items():
        with placing(f"lookups.{name[:64]}"):
            _check_lookup(lookup, offers)
    rule = Rule(spec)
    for place, expression in rule.expressions.items():
        with placing(place):
            check_context(expression, offers)
            for member in filter(None, expression.list_members("args")):
                require_known(member, list_arguments(offer.command), f"{spec.command} has no argument")
    return rule


def check_context(expression: Expression, offers: dict[str, Offer]) -> None:
    for member in filter(None, expression.list_members("visitor")):
        require(member in ("id", "claims"), f"`visitor` has `id` and `claims`, and no {member}.")
    for command in expression.list_members("earlier"):
        require(command, "Name a command after `earlier`, as in earlier.findCustomer.")
        require_known(str(command), offers, "The agent has no command")


def can_look_up(offer: Offer) -> bool:
    """A client or a model could answer as it likes."""
    kind = KINDS[offer.skill.tool.kind]
    return not (offer.command.is_write or kind.runs_in_client or isinstance(kind, GptScriptKind))


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refused("invalid", message)


def require_known(name: str, known: Collection[str], lack: str) -> None:
    if name not in known:
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name[:64], known, 1))
        raise Refused("invalid", f"{lack} named {name[:64]}.{hint}")


def _check_lookup(lookup: LookupSpec, offers: dict[str, Offer]) -> None:
    require_known(lookup.command, offers, "The agent has no command")
    offer = offers[lookup.command]
    require(can_look_up(offer), f"A lookup is a read that the server makes itself, and {lookup.command} is not.")
    for name in lookup.arguments:
        require_known(name, list_arguments(offer.command), f"{lookup.command} has no argument")
