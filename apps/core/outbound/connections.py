"""Pooled connections that go only to judged addresses and keep to a deadline."""

import http.client
import io
import socket
import time
from functools import cache
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from apps.core.outbound.addresses import choose_addresses
from apps.core.outbound.messages import Failed


class _DeadlineReader(io.RawIOBase):
    """Turns the socket's timeout, which starts again with each byte, into a deadline for the whole reply."""

    def __init__(self, source: Any, sock: socket.socket) -> None:
        self._source = source
        self._socket = sock
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        self._socket.settimeout(seconds_left)
        return self._source.readinto(buffer)

    def close(self) -> None:
        self._source.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(self.fp.detach(), sock))


def _pool_class(pool: type[HTTPConnectionPool], connection: type[HTTPConnection], is_trusted: bool) -> type:
    def connect(self: HTTPConnection) -> socket.socket:
        # The certificate is still checked against self.host; only the lookup is replaced.
        addresses = [self.host] if is_trusted else choose_addresses(self.host, self.port)
        seconds_each = float(self.timeout) / len(addresses)  # type: ignore[arg-type]
        for address in addresses:
            try:
                sock = socket.create_connection((address, self.port), seconds_each)
            except OSError:
                continue
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return sock
        message = f"Could not connect to {self.host}:{self.port}. Check that the server is running."
        raise Failed("unreachable", message, never_left=True)

    guarded = type(connection.__name__, (connection,), {"_new_conn": connect, "response_class": _DeadlineResponse})
    return type(pool.__name__, (pool,), {"ConnectionCls": guarded})


@cache
def get_adapter(is_trusted: bool, allowed_networks: tuple[str, ...]) -> HTTPAdapter:
    """One set of pools for each policy, so that a connection is never reused under a stricter one.

    An adapter, unlike a `requests.Session`, keeps no cookies and reads no proxy or .netrc settings.
    """
    adapter = HTTPAdapter(pool_connections=256, pool_maxsize=128)
    adapter.poolmanager.pool_classes_by_scheme = {
        "http": _pool_class(HTTPConnectionPool, HTTPConnection, is_trusted),
        "https": _pool_class(HTTPSConnectionPool, HTTPSConnection, is_trusted),
    }
    return adapter
