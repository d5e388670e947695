"""Answers a change that is sent again with the same `Idempotency-Key` as it was answered the first time."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from apps.core.concurrency.repeats import REMEMBERED, Once, check_idempotency_key, hash_parts
from apps.core.errors import Refused
from apps.sessions.turns.presenting import to_json


def answer_once(request: Request, key: str, body: Any, status: int, act: Callable[[], Any]) -> HttpResponseBase:
    """A refusal is not remembered, so the same key serves once its cause is gone."""
    check_idempotency_key(key)
    once = Once(request.headers["Authorization"].split()[-1], key, request.method or "", request.get_full_path())
    answer = once.claim(content=hash_parts("content", msgspec.json.encode(body)))
    if answer is None:
        try:
            with once.acting():
                result = act()
            answer = b"" if result is None else to_json(result).encode()
        except Exception as error:
            once.finish(None, is_spent=once.has_written and not isinstance(error, Refused))
            raise
        once.finish(answer, answers_for=REMEMBERED, is_spent=True)
    return HttpResponse(answer, status=status, content_type="application/json")
