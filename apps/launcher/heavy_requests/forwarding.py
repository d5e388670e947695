"""Has a side process answer a request, with the same site and the same checks."""

import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cache
from typing import IO, Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, StreamingHttpResponse

from apps.core.concurrency.aside import Lane, stream_aside
from apps.core.concurrency.spools import CHUNK_BYTES, read_spool, spool
from apps.launcher.heavy_requests.weighing import forget_weights
from config.logs import request_id

WAIT_SECONDS = 60


def forward(request: HttpRequest, workspace_id: int) -> StreamingHttpResponse:
    exchange = _exchange(request, workspace_id)
    status, headers, cookies, content = next(exchange)
    if content:
        # The place is free for the next request, however slowly this one's client reads.
        exchange.close()
    response = StreamingHttpResponse(read_spool(content) if content else exchange, status=status, headers=headers)
    response.cookies = cookies
    if "Content-Type" not in headers:
        del response["Content-Type"]
    return response


def _exchange(request: HttpRequest, workspace_id: int) -> Generator[Any, None, None]:
    environ = {name: value for name, value in request.META.items() if isinstance(value, str)}
    # Django has decoded it in place.
    environ["PATH_INFO"] = request.path_info.encode().decode("latin-1")
    try:
        with _get_lane().enter(workspace_id), spool(iter(lambda: request.read(CHUNK_BYTES), b"")) as body:
            yield from stream_aside(_answer, environ, body, request_id.get(), may_write=request.method != "GET")
    finally:
        forget_weights()


@cache
def _get_lane() -> Lane:
    return Lane(settings.SIDE_PROCESSES, wait_seconds=WAIT_SECONDS)


def _answer(environ: dict[str, Any], body: IO[bytes], id_in_logs: str) -> Iterator[Any]:
    """In the side process: the reply's head with its content, or the head and then the chunks of a stream."""
    request_id.set(id_in_logs)
    environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}
    response: Any = WSGIHandler()(environ, lambda status, headers: None)  # type: ignore[arg-type]
    head = response.status_code, dict(response.headers), response.cookies
    if response.streaming:
        with closing(response):
            yield *head, None
            yield from _gather(response)
    else:
        response.close()
        yield *head, spool(response)


def _gather(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """In chunks of one size, however small or large the pieces are."""
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while len(pending) >= CHUNK_BYTES:
            yield bytes(pending[:CHUNK_BYTES])
            del pending[:CHUNK_BYTES]
    yield bytes(pending)
