"""Keeps one visitor, key or workspace from using up what the others need."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings

from apps.core.concurrency.counters import Addition, add_to_counters
from apps.core.errors import Refused
from apps.sessions.models import Session, Turn
from apps.tenants.workspaces import refuse_if_suspended

MINUTE, DAY = 60, 24 * 3600
# Running turns are counted by the period they began in, so one lost with its process stops counting within two.
RUNNING_PERIOD = 5 * MINUTE
VISITOR_CONCURRENT_TURNS = 4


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


def admit_turn(session: Session, *, is_resumed: bool) -> list[Addition]:
    """Counts a turn, or refuses it with a 429. Returns what to give `count_finished` once it stops running.

    One that is resumed has paid for its message, and counts only as an answer under way.
    """
    refuse_if_suspended(session.workspace)
    allowances = list(_list_allowances(session))
    if is_resumed:
        allowances = [allowance._replace(turns_per_minute=None, daily_tokens=None) for allowance in allowances]
    limits = [limit for allowance in allowances for limit in _list_limits(allowance, int(time.time()))]
    additions = [counter for limit in limits for counter in limit.counters]
    totals = iter(add_to_counters(additions))
    for limit in limits:
        used = sum(next(totals) - counter.amount for counter in limit.counters)
        if used >= limit.most:
            # Taken back, or one visitor's refused messages would use up the workspace's share.
            add_to_counters(_undo(additions))
            raise Refused("limit_reached", limit.message, status=429, retry_after_seconds=limit.wait_seconds)
    return _undo([addition for addition in additions if addition.key.startswith("running:")])


def admit_session(workspace_id: int, visitor: str) -> None:
    """Counts a conversation that a browser starts, or refuses it with a 429."""
    now, most = int(time.time()), settings.VISITOR_SESSIONS_PER_MINUTE
    [total] = add_to_counters([_count(f"sessions:{workspace_id}:{visitor}", 1, MINUTE, now)])
    if total > most:
        message = f"You have reached the limit of {most:,} new conversations a minute. Try again shortly."
        raise Refused("limit_reached", message, status=429, retry_after_seconds=MINUTE - now % MINUTE)


def count_finished(turn: Turn, tokens: int) -> None:
    now = int(time.time())
    budgets = [allowance for allowance in _list_allowances(turn.session) if allowance.daily_tokens and tokens]
    additions = [*turn.admission, *(_count(f"tokens:{budget.key}", tokens, DAY, now) for budget in budgets)]
    turn.admission = []
    if additions:
        add_to_counters(additions)


def _list_allowances(session: Session) -> Iterator[Allowance]:
    workspace = session.workspace
    if visitor := session.visitor_id or session.client:
        rate, tokens = workspace.visitor_turns_per_minute, workspace.visitor_daily_tokens
        yield Allowance("You have", f"{workspace.pk}:visitor:{visitor}", rate, VISITOR_CONCURRENT_TURNS, tokens)
    if session.key_name:
        rate, tokens = workspace.key_turns_per_minute, workspace.key_daily_tokens
        yield Allowance("This key has", f"{workspace.pk}:key:{session.key_name}", rate, None, tokens)
    daily_tokens = workspace.quota_daily_tokens or settings.WORKSPACE_DAILY_TOKENS
    yield Allowance(
        "This workspace has",
        str(workspace.pk),
        workspace.quota_turns_per_minute or settings.WORKSPACE_TURNS_PER_MINUTE,
        workspace.quota_concurrent_turns or settings.WORKSPACE_CONCURRENT_TURNS,
        min(daily_tokens, workspace.daily_tokens or daily_tokens),
    )


def _list_limits(allowance: Allowance, now: int) -> Iterator[Limit]:
    whose, key, rate, running, tokens = allowance
    if rate:
        message = f"{whose} reached the limit of {rate:,} messages a minute. Try again shortly."
        yield Limit(rate, (_count(f"turns:{key}", 1, MINUTE, now),), message, MINUTE - now % MINUTE)
    if running:
        message = f"{whose} reached the limit of {running:,} answers at a time. Try again shortly."
        counters = (_count(f"running:{key}", 1 - age, RUNNING_PERIOD, now - age * RUNNING_PERIOD) for age in (0, 1))
        yield Limit(running, tuple(counters), message, 5)
    if tokens:
        message = f"{whose} used today's budget of {tokens:,} tokens. It starts again at midnight UTC."
        yield Limit(tokens, (_count(f"tokens:{key}", 0, DAY, now),), message, DAY - now % DAY)


def _count(name: str, amount: int, period: int, now: int) -> Addition:
    return Addition(f"{name}:{now // period}", amount, (now // period + 2) * period)


def _undo(additions: list[Addition]) -> list[Addition]:
    return [addition._replace(amount=-addition.amount) for addition in additions if addition.amount]
