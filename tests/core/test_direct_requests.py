"""Requests to a model's server, which do without `requests`."""

import time

import pytest

from apps.core import outbound
from apps.core.outbound import Cancellation, Failed, Request, connections
from tests.support.tls import serve_tls

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n"


def read(url, headers=None, **options):
    request = Request("POST", url, headers or {}, b"{}")
    with outbound.stream(request, is_direct=True, **{"timeout_seconds": 5} | options) as reply:
        return reply.status, b"".join(reply.chunks)


def failure_of(url, **options):
    with pytest.raises(Failed) as caught:
        read(url, **options)
    return caught.value.code


def answer_with(api, data):
    def respond(request, handler):
        handler.close_connection = True
        handler.wfile.write(data)

    api.on("POST", "/", respond)


@pytest.mark.parametrize(
    "data",
    [
        CHUNKED + b"0\r\nX-Trailer: 1\r\n\r\n",
        OK + b"Content-Length: 2\r\n\r\nhi",
        b"HTTP/1.0 200 OK\r\n\r\nhi",
        b"HTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\n" + OK + b"Content-Length: 2\r\n\r\nhi",
    ],
    ids=["chunked", "sized", "until closed", "after a hint"],
)
def test_each_way_of_framing_a_reply_is_read(customer_api, data):
    answer_with(customer_api, data)
    assert read(customer_api.url, {"X-Key": "k"}) == (200, b"hi")
    assert (customer_api.last.body, customer_api.last.headers["X-Key"]) == (b"{}", "k")


@pytest.mark.parametrize(
    "data",
    [b"", CHUNKED, OK + b"Content-Length: 3\r\n\r\nhi", b"hello\r\n\r\n", OK + b"X: " + b"x" * 2**18 + b"\r\n\r\n"],
    ids=["nothing", "chunked", "sized", "not HTTP", "long header"],
)
def test_a_reply_that_is_not_whole_is_a_failure(customer_api, data):
    answer_with(customer_api, data)
    assert failure_of(customer_api.url) == "connection_lost"


def test_a_connection_is_used_again_only_after_a_whole_reply(customer_api):
    ports = []

    def respond(request, handler):
        ports.append(handler.client_address[1])
        handler.wfile.write(CHUNKED if len(ports) == 2 else CHUNKED + b"0\r\n\r\n")

    customer_api.on("POST", "/", respond)
    read(customer_api.url)
    with outbound.stream(Request("POST", customer_api.url), timeout_seconds=5, is_direct=True) as reply:
        assert next(reply.chunks) == b"hi"
    read(customer_api.url)
    assert ports[0] == ports[1] != ports[2]


def test_the_guard_holds_also_after_a_trusted_request(start_api):
    server = start_api(is_allowed=False)
    assert read(server.url, is_trusted=True)[0] == 200
    assert (failure_of(server.url), len(server.received)) == ("address_refused", 1)


def test_a_header_with_a_line_break_is_not_sent(customer_api):
    assert (failure_of(customer_api.url, headers={"X": "a\r\nY: b"}), customer_api.received) == ("bad_request", [])


def test_the_limits_of_size_and_time_hold(customer_api):
    def drip(request, handler):
        handler.wfile.write(OK + b"Content-Length: 999\r\n\r\n")
        for _ in range(999):
            handler.wfile.write(b"x")
            time.sleep(0.01)

    customer_api.on("POST", "/", drip)
    assert failure_of(customer_api.url, max_bytes=3) == "reply_too_large"
    assert failure_of(customer_api.url, timeout_seconds=0.15) == "timeout"


def test_cancelling_ends_the_wait(customer_api):
    cancellation = Cancellation()
    customer_api.on("POST", "/", lambda request, handler: cancellation.cancel() or handler.rfile.read())
    with cancellation.applied():
        assert failure_of(customer_api.url) == "cancelled"


def test_tls_checks_the_certificate(customer_api, tmp_path):
    path, url = serve_tls(customer_api, "localhost", tmp_path), f"https://localhost:{customer_api.server_port}/"
    assert failure_of(url, is_trusted=True) == "tls_failed"
    connections._get_tls_context().load_verify_locations(path)
    assert [read(url, is_trusted=True)[0] for _ in range(2)] == [200, 200]
