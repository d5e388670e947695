"""Finds the conversation that an earlier attempt at the same request began.

OpenAI's clients try again by themselves after a timeout, and send no `Idempotency-Key` unless told to. They do
number their attempts. Without a key, each request has a row whose `outcome` lists the numbers that have arrived, and
twins, which are requests with the same body, share a `sender`.
"""

from datetime import timedelta
from uuid import UUID, uuid4

import msgspec
from django.db import transaction
from django.utils import timezone
from rest_framework.request import Request

from apps.api.base.repeats import read_token
from apps.api.openai.requests import CompletionRequest
from apps.core.concurrency.repeats import REMEMBERED, check_idempotency_key, hash_parts, refuse_reused_key
from apps.core.database.statements import Select, execute_together, plan_insert, update_row
from apps.core.errors import Refused
from apps.core.models import SeenRequest
from apps.sessions.models import Call, Turn, TurnStatus

ATTEMPT, TIMEOUT = "X-Stainless-Retry-Count", "X-Stainless-Read-Timeout"
# The clients' own: how long an attempt may take unless they say, and the longest that they pause between two.
TIMEOUT_SECONDS, PAUSE_SECONDS = 600, 120
# A client's clock starts before its attempt arrives.
TRAVEL_SECONDS = 1
AMBIGUOUS = (
    "A request with the same messages may have made a write just now, and nothing shows whether it was this one. "
    "Nothing more was done. Look at what it did, and send an Idempotency-Key or `user` with each request."
)

_seen = Select(SeenRequest, by=("id",))


def choose_session_id(request: Request, workspace_id: int, body: CompletionRequest) -> tuple[UUID | None, bool]:
    """The same id for every attempt at one request, and whether another attempt has been given it.

    None for a request whose retries could not be told from new ones.
    """
    given, attempt = request.headers.get("Idempotency-Key", ""), _read_number(request.headers.get(ATTEMPT, ""))
    check_idempotency_key(given)
    if not given and attempt is None:
        return None, False
    token = read_token(request)
    content = hash_parts("content", token, msgspec.json.encode([body.model, body.messages, body.user, body.metadata]))
    own = SeenRequest(scope=workspace_id, subject=uuid4(), answers_until=timezone.now() + REMEMBERED)
    chosen: SeenRequest | None
    if given:
        own.id, own.content = hash_parts("completion", token, given), content
        chosen = _choose_by_key(own)
    else:
        own.id, own.sender = uuid4().hex, content
        timeout = _read_number(request.headers.get(TIMEOUT, "")) or TIMEOUT_SECONDS
        if (chosen := _choose_by_number(own, attempt or 0, timeout, is_named=bool(body.user))) is None:
            raise Refused("outcome_unknown", AMBIGUOUS, status=409)
    return chosen.subject, chosen.subject != own.subject


def _choose_by_key(own: SeenRequest) -> SeenRequest:
    while True:
        execute_together(plan_insert([own], unique=("id",), update=("id",)))
        if not (seen := _seen.first(own.pk)):
            continue
        if seen.content == own.content:
            return seen
        # A request that was refused has not used up its key.
        if Turn.objects.filter(session=seen.subject).exists():
            raise refuse_reused_key()
        if update_row(own, ("content", "subject", "answers_until", "created_at"), content=seen.content):
            return own


@transaction.atomic
def _choose_by_number(own: SeenRequest, attempt: int, timeout: int, *, is_named: bool) -> SeenRequest | None:
    """None if acting could repeat a write, and joining could give away someone else's turn."""
    # The row is only a lock, so that attempts which arrive together take turns.
    execute_together(plan_insert([SeenRequest(id=own.sender)], unique=("id",), update=("id",)))
    SeenRequest.objects.filter(pk=own.sender).delete()
    now, gap = timezone.now(), timeout + PAUSE_SECONDS
    # A first attempt can only be one that its own retry has overtaken.
    since = now - _bound(attempt * gap or PAUSE_SECONDS)
    recent = SeenRequest.objects.filter(sender=own.sender, created_at__gte=since).order_by("created_at")
    twins = list(recent.exclude(outcome__contains=f"[{attempt}]"))
    chosen = _pick(twins, own, attempt, timeout, is_named) if twins else own
    # A first attempt is noted even if it is refused, so that sending it again is a new request.
    if noted := chosen or (None if attempt else twins[-1]):
        noted.outcome += f"[{attempt}]"
        noted.created_at, noted.answers_until = now, now + _bound(3 * gap)
        noted.save(force_insert=noted is own)
    return chosen


def _pick(twins: list[SeenRequest], own: SeenRequest, attempt: int, timeout: int, is_named: bool) -> SeenRequest | None:
    """Of the requests that have had no attempt of this number. Unless `is_named`, they may be other people's."""
    sessions, now = [twin.subject for twin in twins], timezone.now()
    turns = Turn.objects.filter(session__in=sessions).values_list("session", "status", "created_at", "ms")
    ended = {
        session: None if status == TurnStatus.RUNNING else began + timedelta(milliseconds=ms)
        for session, status, began, ms in turns
    }
    for twin in twins:
        # It was refused, or its client has stopped waiting.
        if twin.subject not in ended:
            return twin
        if (
            attempt
            and max((ended[twin.subject] or now) - twin.created_at, timedelta()).total_seconds()
            >= timeout - TRAVEL_SECONDS
        ):
            return twin
    is_running = None in ended.values()
    if is_named or (attempt and is_running and len(twins) == 1):
        return twins[-1]
    return None if is_running or Call.objects.filter(turn__session__in=sessions, is_write=True).exists() else own


def _bound(seconds: int) -> timedelta:
    return timedelta(seconds=min(seconds, REMEMBERED.total_seconds()))


def _read_number(text: str) -> int | None:
    whole = text.partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 10 else None
