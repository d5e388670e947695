"""Counts turns for Prometheus. No label names a workspace or anything in one."""

from prometheus_client import Counter, Histogram

from apps.sessions.models import Turn

TURN_SECONDS = Histogram(
    "callboard_turn_seconds",
    "Time that ended turns took, not counting waits for the visitor.",
    ["status", "error_code"],
    buckets=(0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120),
)
CALL_SECONDS = Histogram(
    "callboard_call_seconds", "Time that calls took.", ["status"], buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
)
TOKENS = Counter("callboard_tokens", "Tokens that models read and wrote.", ["kind"])


def count_turn(turn: Turn) -> None:
    TURN_SECONDS.labels(turn.status, turn.error_code).observe(turn.ms / 1000)
    for call in turn.call_list:
        CALL_SECONDS.labels(call.status).observe(call.ms / 1000)
    TOKENS.labels("prompt").inc(turn.prompt_tokens)
    TOKENS.labels("completion").inc(turn.completion_tokens)
