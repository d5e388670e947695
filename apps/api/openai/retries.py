"""Finds the conversation that an earlier attempt at the same request began.

OpenAI's clients try again by themselves after a timeout, and send no `Idempotency-Key` unless told to. They do
number their attempts, so a retry belongs to the latest request with the same key and the same body.
"""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID, uuid4

import msgspec
from django.utils import timezone

from apps.api.openai.requests import CompletionRequest
from apps.core.concurrency.repeats import REMEMBERED, check_idempotency_key, hash_parts, refuse_reused_key
from apps.core.database.statements import Select, execute_together, plan_insert, update_row
from apps.core.models import SeenRequest
from apps.sessions.models import Turn
from apps.tenants.models import ApiKey

ATTEMPT, TIMEOUT = "X-Stainless-Retry-Count", "X-Stainless-Read-Timeout"
# The clients' own: how long an attempt may take unless they say, and the longest that they pause between two.
TIMEOUT_SECONDS, PAUSE_SECONDS = 600, 120
# Ends the outcome of a conversation that a retry began. Its first attempt may only be held up in another process.
AHEAD = " ahead"

_seen = Select(SeenRequest, by=("id",))


def choose_session_id(key: ApiKey, headers: Mapping[str, str], body: CompletionRequest) -> tuple[UUID | None, bool]:
    """The same id for every attempt at one request, and whether another attempt has been given it.

    None for a request whose retries could not be told from new ones.
    """
    given, attempt = headers.get("Idempotency-Key", ""), _read_number(headers.get(ATTEMPT, ""))
    check_idempotency_key(given)
    if not given and attempt is None:
        return None, False
    content = hash_parts("content", msgspec.json.encode([body.model, body.messages, body.user, body.metadata]))
    session_id = uuid4()
    own = SeenRequest(
        id=hash_parts("completion", key.sha256, given, "" if given else content),
        content=content,
        outcome=f"{session_id}{AHEAD if attempt and not given else ''}",
        answers_until=timezone.now() + REMEMBERED,
    )
    while True:
        execute_together(plan_insert([own], unique=("id",), update=("id",)))
        if not (seen := _seen.first(own.pk)):
            continue
        earlier, age = seen.outcome, (timezone.now() - seen.created_at) / timedelta(seconds=1)
        earlier_id = UUID(earlier.removesuffix(AHEAD))
        if earlier_id == session_id:
            return session_id, False
        if given:
            if seen.content == content:
                return earlier_id, True
            # A request that was refused has not used up its key.
            if Turn.objects.filter(session=earlier_id).exists():
                raise refuse_reused_key()
        elif attempt:
            if age <= attempt * ((_read_number(headers.get(TIMEOUT, "")) or TIMEOUT_SECONDS) + PAUSE_SECONDS):
                return earlier_id, True
        elif earlier.endswith(AHEAD) and age <= PAUSE_SECONDS:
            seen.outcome = str(earlier_id)
            if update_row(seen, ("outcome",), outcome=earlier):
                return earlier_id, True
            continue
        if update_row(own, ("content", "outcome", "answers_until", "created_at"), outcome=earlier):
            return session_id, False


def _read_number(text: str) -> int | None:
    whole = text.partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 10 else None
