"""Answers a change that is sent again with the same `Idempotency-Key` as it was answered the first time."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from apps.core.concurrency.repeats import REMEMBERED, Once, check_idempotency_key, forget_requests, hash_parts
from apps.core.errors import Refused
from apps.sessions.models import Session
from apps.sessions.turns.presenting import to_json


def read_token(request: Request) -> str:
    return request.headers["Authorization"].split()[-1]


def answer_once(
    request: Any, key: str, body: Any, status: int, act: Callable[[], Any], *, starts_session: bool
) -> HttpResponseBase:
    """A refusal is not remembered, so the same key serves once its cause is gone."""
    check_idempotency_key(key)
    token = read_token(request)
    once = Once(token, key, request.method or "", request.get_full_path())
    answer = once.claim(
        content=hash_parts("content", token, msgspec.json.encode(body)), scope=request.auth.workspace_id
    )
    if answer is None:
        try:
            with once.acting():
                result = act()
            answer = b"" if result is None else to_json(result).encode()
        except Exception as error:
            once.finish(None, is_spent=once.has_written and not isinstance(error, Refused))
            raise
        session_id = result.id if starts_session else None
        once.finish(answer, answers_for=REMEMBERED, is_spent=True, subject=session_id)
        # An erasure that came in between could not yet find the record.
        if session_id and not Session.objects.filter(pk=session_id).exists():
            forget_requests(subjects=[session_id])
    return HttpResponse(answer, status=status, content_type="application/json")
