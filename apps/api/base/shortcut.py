"""Spares the routes that carry the traffic the middleware that only pages need. They take a key and no cookie."""

import re
from collections.abc import Callable
from typing import Any

from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]

CONVERSATION_ROUTES = re.compile("/api/v1/sessions/.*|/v1/chat/completions")


class _BareHandler(BaseHandler):
    _view_middleware = _template_response_middleware = _exception_middleware = ()


def skip_page_middleware(get_response: View) -> View:
    call_view: Any = convert_exception_to_response(_BareHandler()._get_response)  # type: ignore[attr-defined]
    return lambda request: (call_view if CONVERSATION_ROUTES.fullmatch(request.path_info) else get_response)(request)
