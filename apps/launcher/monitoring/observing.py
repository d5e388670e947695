"""Gives each request an id, and logs and counts it once its last byte is sent."""

import logging
import os
import time
from functools import partial

from django.http import HttpRequest, HttpResponseBase
from prometheus_client import Histogram

from apps.launcher.monitoring.probes import View
from config.logs import request_id

# Anyone can invent a method, and each label costs memory for good.
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
REQUEST_SECONDS = Histogram(
    "callboard_request_seconds",
    "Time from a request's start to the end of its reply or stream.",
    ["method", "route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120),
)

logger = logging.getLogger(__name__)


def observe_requests(get_response: View) -> View:
    def observe(request: HttpRequest) -> HttpResponseBase:
        started = time.monotonic()
        request_id.set(os.urandom(8).hex())
        response = get_response(request)
        response["X-Request-ID"] = request_id.get()
        # Django calls these when the server closes the reply. Unlike wrapping a stream, it costs nothing per chunk.
        response._resource_closers.append(partial(_record, request, response.status_code, started))  # type: ignore[attr-defined]
        return response

    return observe


def _record(request: HttpRequest, status: int, started: float) -> None:
    seconds = time.monotonic() - started
    method = request.method if request.method in METHODS else "OTHER"
    # The route's name rather than the path, which can hold a sign-in token.
    route = request.resolver_match.view_name if request.resolver_match else "other"
    REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000)}
    level = logging.WARNING if status >= 500 else logging.INFO
    logger.log(level, "%(method)s %(route)s %(status)s %(ms)s ms", fields, extra={"fields": fields})
    request_id.set("")
