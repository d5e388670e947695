"""Sends one request with `requests`, over the guarded pools.

There is no `Session`. It is what would keep cookies, read .netrc, proxies and authorities from the environment, and
take in a redirect's body whatever its size.
"""

from functools import cache
from importlib.metadata import version
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from apps.core.outbound.addresses import origin_of, target_of
from apps.core.outbound.connections import TARGET, get_pool
from apps.core.outbound.messages import Failed, Request
from apps.core.outbound.networks import get_allowed_networks

DEFAULT_HEADERS = {"User-Agent": f"Callboard/{version('callboard')}", "Accept-Encoding": "gzip, deflate"}


def open_reply(request: Request, timeout_seconds: float, is_trusted: bool) -> urllib3.BaseHTTPResponse:
    """The reply with its body unread. `iter_content` would hold back a stream's bytes until it had a full chunk."""
    # requests documents this kind of timeout, but leaves it out of its types.
    timeout: Any = urllib3.Timeout(total=timeout_seconds)
    return _get_adapter(is_trusted).send(_prepare(request), stream=True, timeout=timeout).raw


def _prepare(request: Request) -> requests.PreparedRequest:
    prepared = requests.PreparedRequest()
    prepared.prepare_method(request.method)
    # `prepare_url` would write the URL's escapes its own way.
    prepared.url = request.url
    try:
        given = {name: value.encode().lstrip(b" \t") for name, value in request.headers.items()}
        prepared.prepare_headers({**DEFAULT_HEADERS, **given})
    except ValueError:
        raise Failed("bad_request", "A header holds characters that HTTP forbids.", never_left=True) from None
    prepared.prepare_body(request.body or None, files=None)
    return prepared


class _GuardedAdapter(HTTPAdapter):
    def __init__(self, is_trusted: bool) -> None:
        super().__init__()
        self._is_trusted = is_trusted

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> urllib3.HTTPConnectionPool:
        return get_pool(origin_of(request.url), self._is_trusted, () if self._is_trusted else get_allowed_networks())

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """A guarded connection always checks the certificate, against authorities of its own."""

    def request_url(self, *args: Any, **kwargs: Any) -> str:
        return "/"

    def add_headers(self, request: Any, **kwargs: Any) -> None:
        request.headers[TARGET] = target_of(request.url)

    def build_response(self, req: Any, resp: Any) -> requests.Response:
        """Without parsing cookies and character sets, which nothing reads."""
        response = requests.Response()
        response.raw = resp
        return response


@cache
def _get_adapter(is_trusted: bool) -> HTTPAdapter:
    return _GuardedAdapter(is_trusted)
