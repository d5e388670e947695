"""Bounds what an expression can cost. The runtime counts the steps of loops, but not how much each handles."""

import re
from dataclasses import dataclass
from math import prod
from typing import Any

from apps.core.concurrency.waiting import give_way

TOKEN = re.compile(
    r"""//[^\n]*"""
    r"""|[bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")"""
    r"""|[bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*")"""
    r"""|`[^`]*`|\w+|[=!<>]=|\S""",
    re.DOTALL,
)
LOOPS = frozenset(("all", "exists", "exists_one", "map", "filter"))
# What can take as long as its operands are large, by how much a value costs it. The dear ones copy.
PRICES = dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "size", "contains", "startsWith", "endsWith"), 1)
PRICES |= dict.fromkeys(("+", "matches", "string", "bytes", "sum", "indices", "lowerAscii"), 50)
# The runtime's own limit.
MAX_STEPS = 10_000
MAX_COST = 200_000_000
CHARACTERS_A_VALUE = 32


@dataclass(slots=True)
class _Loop:
    variable: str
    # How many parentheses were open before its own.
    level: int
    uses: int = -1
    builds: bool = False


@dataclass(slots=True)
class Size:
    """Of the data that an expression reads."""

    values: int = 0
    longest: int = 1

    def take(self, value: Any) -> Any:
        """Counts the value in, and gives it as the runtime can hold it."""
        self.values += 1
        if isinstance(value, str):
            self.values += len(value) // CHARACTERS_A_VALUE
            # The runtime would read only up to there, and so judge another text than the one that is sent.
            return value.replace("\0", "\ufffd")
        if isinstance(value, dict | list):
            self.longest = max(self.longest, len(value))
            if len(value) > 8:
                give_way()
            if isinstance(value, list):
                return [self.take(item) for item in value]
            return {self.take(name): self.take(member) for name, member in value.items()}
        return float(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def split_tokens(source: str) -> list[str]:
    return [token for token in TOKEN.findall(source) if not token.startswith("//")]


class Cost:
    """The worst case: each step of each loop handles all the data, as often as loops can have multiplied it."""

    def __init__(self, tokens: list[str]) -> None:
        loops: list[_Loop] = []
        inside: list[_Loop] = []
        level = self.depth = self.price_once = self.price_a_step = 0
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
            if token == "(":
                if before in LOOPS:
                    loops.append(_Loop(after, level))
                    inside.append(loops[-1])
                    self.depth = max(self.depth, len(inside))
                level += 1
            elif token == ")":
                level -= 1
                if inside and inside[-1].level == level:
                    inside.pop()
            is_index = before != "in" and (before[-1:].isalnum() or before[-1:] in ("_", ")", "]"))
            for loop in inside:
                loop.uses += token == loop.variable and before != "."
                loop.builds |= token in ("+", "{") or (token == "[" and not is_index and before != "in")
            if inside:
                self.price_a_step += PRICES.get(token, 0)
            else:
                self.price_once += PRICES.get(token, 0)
        self.growth = prod(max(loop.uses, 1) for loop in loops if loop.builds)
        self.loops, self.joins = len(loops), tokens.count("+") + 1
        self.own = Size(sum(len(token) // CHARACTERS_A_VALUE + 1 for token in tokens), tokens.count(",") + 1)

    def is_within_limit(self, data: Size) -> bool:
        longest = max(data.longest, self.own.longest) * self.joins * self.growth
        steps = min(self.loops * longest**self.depth, MAX_STEPS)
        values = (data.values + self.own.values) * self.growth * self.joins
        return values * (self.price_once + steps * self.price_a_step + 1) <= MAX_COST
