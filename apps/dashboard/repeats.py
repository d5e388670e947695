"""Makes a form that is sent twice act once, on every page: the dashboard's, the accounts' and admin's.

Django masks the CSRF token afresh for each page. So the same token with the same values is the same click again,
and no form needs a field of its own.
"""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import is_valid_path

from apps.core.concurrency.repeats import Once, hash_parts
from apps.core.database.saving import is_race, refuse_as_raced
from apps.core.errors import Refused
from apps.dashboard.refusals import render_refusal

# Where the page stays or nothing was changed, the same button may soon be pressed again on purpose.
DOUBLE_CLICK = timedelta(seconds=2)
# Past this, whoever goes back to a form and sends it again is not shown the key that it made.
SHOWN_AGAIN = timedelta(minutes=1)
MASKED_TOKEN_LENGTH = 64
SENT_BEFORE = "That form had been sent before, so nothing was done again. To do it once more, use a fresh page."


class Page(msgspec.Struct):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: bytes
    # The sender's cookies before and after it. Signing in changes them, and a second click may have either.
    browsers: list[list[str]]

    @classmethod
    def record(cls, request: HttpRequest, response: HttpResponse) -> Self:
        after = request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        browsers = [_name_browser(request.COOKIES), _name_browser(after)]
        return cls(response.status_code, dict(response.headers), cookies, response.content, browsers)

    def show(self, request: HttpRequest) -> HttpResponse:
        if _name_browser(request.COOKIES) not in self.browsers:
            raise Refused("already_done", SENT_BEFORE, status=409)
        response = HttpResponse(self.content, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


class FormsOnce:
    """Comes before the session's middleware, so that a repeat gets the first's cookies: its sign-in and messages."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        if not (token := _read_token(request)):
            return self.get_response(request)
        once = Once(token, request.get_full_path(), *_read_form(request))
        try:
            if answer := once.claim(sender=hash_parts("sender", request.COOKIES[settings.CSRF_COOKIE_NAME])):
                return msgspec.msgpack.decode(answer, type=Page).show(request)
        except Refused as refusal:
            request.repeat_refusal = (
                Refused(refusal.code, SENT_BEFORE, status=409) if refusal.code == "already_done" else refusal
            )
            return self.get_response(request)

        with once.acting():
            response = self.get_response(request)
        is_spent = once.has_written and len(token) == MASKED_TOKEN_LENGTH and _leaves_page(request, response)
        answer = None
        if isinstance(response, HttpResponse) and (once.has_written or response.status_code < 400):
            answer = msgspec.msgpack.encode(Page.record(request, response))
        once.finish(answer, answers_for=SHOWN_AGAIN if is_spent else DOUBLE_CLICK, is_spent=is_spent)
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        """Only by now is there a session to leave the message in."""
        refusal = getattr(request, "repeat_refusal", None)
        return render_refusal(request, refusal) if refusal else None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Two people's clicks at one moment are no repeat, and one of them can lose."""
        return render_refusal(request, refuse_as_raced()) if request.method == "POST" and is_race(error) else None


def _read_token(request: HttpRequest) -> str:
    if request.method != "POST" or settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return ""
    match: Any = is_valid_path(request.path_info)
    # The API reads its own bodies, within its own limits.
    if not match or getattr(match.func, "csrf_exempt", False):
        return ""
    return request.POST.get("csrfmiddlewaretoken") or request.META.get(settings.CSRF_HEADER_NAME, "")


def _read_form(request: HttpRequest) -> list[str | bytes]:
    """Its values rather than its bytes, since a multipart body has another boundary each time."""
    parts: list[str | bytes] = [json.dumps(list(request.POST.lists()))]
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            parts += [field, upload.name or "", digest.digest()]
    return parts


def _leaves_page(request: HttpRequest, response: HttpResponseBase) -> bool:
    """Then the next page brings a new token, and this one can come again only by a reload or the Back button."""
    if "HX-Request" in request.headers:
        return "HX-Redirect" in response
    return "Content-Disposition" not in response and not response.streaming


def _name_browser(cookies: dict[str, str]) -> list[str]:
    return [cookies.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]
