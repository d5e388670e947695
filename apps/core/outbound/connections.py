"""Pooled connections that go only to judged addresses and keep to a deadline."""

import http.client
import io
import socket
import ssl
import time
from functools import cache, lru_cache, partial
from typing import Any

import certifi
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import create_urllib3_context, parse_url

from apps.core.concurrency.waiting import is_readable
from apps.core.outbound.addresses import DEFAULT_PORTS, choose_addresses, resolve
from apps.core.outbound.cancellation import applied_cancellation, wait_on
from apps.core.outbound.messages import Failed

# The path and query reach the connection among the headers. Given them as its URL, urllib3 would write their
# escapes its own way, and log them with any key they hold.
TARGET = ":target"
# For headers and the lengths of chunks. A body is read past it, and each open stream holds one.
BUFFER_BYTES = 2048


class _DeadlineReader(io.RawIOBase):
    """Turns the socket's timeout, which starts again with each byte, into a deadline for the whole reply."""

    def __init__(self, source: Any, sock: socket.socket) -> None:
        self._source = source
        self._socket = sock
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)
        self._cancellation = applied_cancellation.get()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        self._socket.settimeout(seconds_left)
        if self._cancellation:
            return self._cancellation.wait_on(self._socket, partial(self._source.readinto, buffer), never_left=False)
        return self._source.readinto(buffer)

    def close(self) -> None:
        self._source.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(self.fp.detach(), sock), BUFFER_BYTES)


class _GuardedConnection(HTTPConnection):
    response_class = _DeadlineResponse

    def __init__(self, *args: Any, is_trusted: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_trusted = is_trusted

    @property
    def is_connected(self) -> bool:
        return self.sock is not None and not is_readable(self.sock.fileno())

    def request(self, method: str, url: str, body: Any = None, headers: Any = None, **options: Any) -> None:
        headers = dict(headers)
        self._target = headers.pop(TARGET)
        if self.is_closed:
            self.connect()
        try:
            wait_on(self.sock, partial(super().request, method, url, body, headers, **options), never_left=False)
        except ValueError:
            message = "The method or a header holds characters that HTTP forbids."
            raise Failed("bad_request", message, never_left=True) from None

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        super().putrequest(method, self._target, *args, **kwargs)

    def connect(self) -> None:
        started, seconds = time.monotonic(), float(self.timeout)  # type: ignore[arg-type]
        addresses = (resolve if self._is_trusted else choose_addresses)(self.host, self.port, seconds)
        seconds = max(seconds - (time.monotonic() - started), 0.001)
        for address in addresses:
            try:
                # Kept from the start, so that the pool closes it whatever goes wrong.
                self.sock = sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
                sock.settimeout(seconds / len(addresses))
                wait_on(sock, partial(sock.connect, (address, self.port)), never_left=True)
            except OSError:
                self.close()
                continue
            sock.settimeout(seconds)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        message = f"Could not connect to {self.host}:{self.port}. Check that the server is running."
        raise Failed("unreachable", message, never_left=True)


class _GuardedTlsConnection(_GuardedConnection, HTTPSConnection):
    def connect(self) -> None:
        super().connect()
        try:
            # The certificate is checked against the name, whichever of its addresses answered.
            self.sock = _get_tls_context().wrap_socket(
                self.sock, server_hostname=self.host, do_handshake_on_connect=False
            )
            wait_on(self.sock, self.sock.do_handshake, never_left=True)
        except (OSError, ValueError):
            message = f"No secure connection to {self.host}:{self.port} could be made. Check its certificate."
            raise Failed("tls_failed", message, never_left=True) from None
        self.is_verified = True


class _Pool(HTTPConnectionPool):
    ConnectionCls = _GuardedConnection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _GuardedTlsConnection


@lru_cache(maxsize=256)
def get_pool(origin: str, is_trusted: bool, allowed_networks: tuple[str, ...]) -> HTTPConnectionPool:
    """One pool for each origin and policy, so that a connection is never reused under a stricter one.

    A pool keeps no cookies, and reads no proxy or .netrc settings.
    """
    parts = parse_url(origin)
    host, port = str(parts.host), parts.port or DEFAULT_PORTS[str(parts.scheme)]
    return (_TlsPool if parts.scheme == "https" else _Pool)(host, port, maxsize=128, is_trusted=is_trusted)


@cache
def _get_tls_context() -> ssl.SSLContext:
    """Trusts Mozilla's authorities and the system's, where an operator adds a private one. Slow to load."""
    context = create_urllib3_context()
    context.load_verify_locations(certifi.where())
    context.load_default_certs()
    context.set_alpn_protocols(["http/1.1"])
    return context
