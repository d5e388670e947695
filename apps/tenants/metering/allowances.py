"""Counts what a visitor, a key or a workspace uses, and refuses what goes past its limits."""

import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from apps.core.concurrency.counters import Addition, add_to_counters
from apps.core.errors import Refused
from apps.tenants.models import Workspace

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600
# Running turns are counted by the period they began in, so one lost with its process stops counting within two.
RUNNING_PERIOD = 5 * MINUTE

logger = logging.getLogger(__name__)


class Allowance(NamedTuple):
    whose: str
    key: str
    turns_per_minute: int | None
    concurrent_turns: int | None
    daily_tokens: int | None


@dataclass(frozen=True, slots=True)
class Limit:
    most: int
    # Their sum is what has been used. The first is the current period's.
    counters: tuple[Addition, ...]
    message: str
    wait_seconds: int


def get_allowance(workspace: Workspace) -> Allowance:
    quotas = workspace.quotas
    tokens = min(quotas.daily_tokens, workspace.daily_tokens or quotas.daily_tokens)
    return Allowance("This workspace has", str(workspace.pk), quotas.turns_per_minute, quotas.concurrent_turns, tokens)


def admit(allowances: Iterable[Allowance], *others: Limit) -> list[Addition]:
    """Counts a message against each, or refuses it with a 429. Returns what to give `settle` once it stops running."""
    now = int(time.time())
    limits = [limit for allowance in allowances for limit in _list_limits(allowance, now)]
    return undo(addition for addition in enforce(*limits, *others) if addition.key.startswith("running:"))


def settle(allowances: Iterable[Allowance], admission: Iterable[Addition], tokens: int) -> None:
    budgets = [allowance for allowance in allowances if allowance.daily_tokens and tokens]
    if additions := [*admission, *(count(f"tokens:{budget.key}", tokens, DAY) for budget in budgets)]:
        try:
            add_to_counters(additions)
        except sqlite3.Error as error:
            # The work is done, and its outcome still has to be stored.
            logger.warning("Work that has ended could not be counted: %s", error)


def enforce(*limits: Limit) -> list[Addition]:
    """Adds to the counters of all, or refuses with a 429 and adds to none. Returns what it added."""
    additions = [counter for limit in limits for counter in limit.counters]
    totals = iter(add_to_counters(additions))
    for limit in limits:
        used = sum(next(totals) - counter.amount for counter in limit.counters)
        if used >= limit.most:
            # Taken back, or one visitor's refused messages would use up the workspace's share.
            add_to_counters(undo(additions))
            raise Refused("limit_reached", limit.message, status=429, retry_after_seconds=limit.wait_seconds)
    return additions


def limit_per(period: int, name: str, most: int, message: str, *, amount: int = 1) -> Limit:
    now = int(time.time())
    return Limit(most, (count(name, amount, period, now),), message, period - now % period)


def count(name: str, amount: int, period: int, now: int | None = None) -> Addition:
    number = (now or int(time.time())) // period
    return Addition(f"{name}:{number}", amount, (number + 2) * period)


def undo(additions: Iterable[Addition]) -> list[Addition]:
    return [addition._replace(amount=-addition.amount) for addition in additions if addition.amount]


def _list_limits(allowance: Allowance, now: int) -> Iterator[Limit]:
    whose, key, rate, running, tokens = allowance
    if rate:
        message = f"{whose} reached the limit of {rate:,} messages a minute. Try again shortly."
        yield limit_per(MINUTE, f"turns:{key}", rate, message)
    if running:
        message = f"{whose} reached the limit of {running:,} answers at a time. Try again shortly."
        counters = (count(f"running:{key}", 1 - age, RUNNING_PERIOD, now - age * RUNNING_PERIOD) for age in (0, 1))
        yield Limit(running, tuple(counters), message, 5)
    if tokens:
        message = f"{whose} used today's budget of {tokens:,} tokens. It starts again at midnight UTC."
        yield limit_per(DAY, f"tokens:{key}", tokens, message, amount=0)
