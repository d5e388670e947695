"""Decides which addresses a workspace may make the server connect to."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote

from django.conf import settings
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from apps.core.outbound.messages import Failed
from apps.core.outbound.networks import get_allowed_networks, is_for_untrusted_workspace

Address = IPv4Address | IPv6Address

MAX_ORIGIN_CHARACTERS = 2000
DEFAULT_PORTS = {"http": 80, "https": 443}
URL_PARTS = re.compile(r"([^/?#]*(?://[^/\\?#]*)?)([^#]*)")
STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Python counts these as global: Azure's host agent, and IETF assignments that hold Oracle's metadata service.
CLOUD_INTERNAL = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))


def origin_of(url: str) -> str:
    """`scheme://host[:port]`, read by the parser that also picks the host to connect to."""
    return _read_origin(_split(url)[0])


def target_of(url: str) -> str:
    """The path and query as they were written, but for what cannot stand in a request line, such as a space."""
    target = quote(STRAY_PERCENT.sub("%25", _split(url)[1]), safe="%/?:@!$&'()*+,;=[]|", errors="replace")
    return target if target.startswith("/") else f"/{target}"


def _split(url: str) -> tuple[str, ...]:
    match = URL_PARTS.match(url)
    return match.groups() if match else ("", "")


@lru_cache(maxsize=1024)
def _read_origin(url: str) -> str:
    # It is the key of this cache and of a pool.
    if len(url) > MAX_ORIGIN_CHARACTERS:
        raise Failed("bad_url", "The URL's host is too long.", never_left=True)
    try:
        parts = parse_url(url)
    except LocationParseError:
        raise Failed("bad_url", "The URL's host or port is not valid.", never_left=True) from None
    if parts.scheme not in DEFAULT_PORTS or not parts.host or parts.port == 0:
        raise Failed("bad_url", "The URL must start with http:// or https:// and name a host.", never_left=True)
    if parts.auth:
        message = "The URL holds a user name or password. Move it to the authentication settings."
        raise Failed("bad_url", message, never_left=True)
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{parts.host}{port}"


def resolve(host: str, port: int, timeout_seconds: float) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]
    # A lookup takes no timeout, and the host's owner decides how slow it is.
    resolver = ThreadPoolExecutor(1)
    lookup = resolver.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    resolver.shutdown(wait=False)
    try:
        found = lookup.result(timeout_seconds)
    except TimeoutError:
        raise Failed("timeout", f"The host {host} was not found in time.", never_left=True) from None
    except (OSError, UnicodeError):
        raise Failed("unknown_host", f"The host {host} was not found. Check the URL.", never_left=True) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def choose_addresses(host: str, port: int, timeout_seconds: float) -> list[str]:
    """Resolves `host` once and returns its addresses, provided that every one of them is permitted."""
    addresses = resolve(host, port, timeout_seconds)
    if not all(is_permitted(ip_address(address), host, port) for address in addresses):
        advice = "An operator can allow it with CALLBOARD_ALLOWED_NETWORKS, for the workspaces that they trust."
        # The same whether or not the address is on the list, which is none of a stranger's business.
        if settings.ALLOWED_NETWORKS and is_for_untrusted_workspace():
            advice = f"This workspace is untrusted, so it reaches none. {advice}"
        raise Failed(
            "address_refused",
            f"{host}:{port} is a private or local address, which tools may not reach. {advice}",
            never_left=True,
        )
    return addresses


def is_permitted(address: Address, host: str, port: int) -> bool:
    return is_public(address) or any(_allows(entry, address, host, port) for entry in get_allowed_networks())


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in NAT64:
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        return address in GLOBAL_UNICAST and address.is_global and not address.teredo
    return address.is_global and not address.is_multicast and not any(address in net for net in CLOUD_INTERNAL)


def _allows(entry: str, address: Address, host: str, port: int) -> bool:
    with suppress(ValueError):
        return address in ip_network(entry, strict=False)
    name, _, allowed_port = entry.lower().rpartition(":")
    return allowed_port == str(port) and name.strip("[]") in (host.lower(), str(address))
