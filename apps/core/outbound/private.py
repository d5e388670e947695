"""Whether an address is in a private network, where a server often trusts whoever can reach it."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.core.cache import cache

from apps.core.database.outages import OUTAGE
from apps.core.errors import Refused
from apps.core.outbound.addresses import is_public, resolve
from apps.core.outbound.networks import get_allowed_networks

PRIVATE_SUFFIXES = (".internal", ".local", ".lan", ".corp", ".home.arpa", ".svc")
LOOPBACK = ("127.", "::1", "[::1]", "localhost:")
LOOKUP_SECONDS = 2
REMEMBERED_SECONDS = 300


def is_private_url(url: str) -> bool:
    """Loopback counts only with a public URL. Without one, every visitor is at this machine already."""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return True
    if not host:
        return False
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return "." not in host or host.endswith(PRIVATE_SUFFIXES) or _leads_inside(host)
    return bool(settings.PUBLIC_URL) if address.is_loopback else not is_public(address)


def _leads_inside(host: str) -> bool:
    """A name that looks public. It is looked up only if the operator has allowed a network that it could be in."""
    entries = [entry for entry in settings.ALLOWED_NETWORKS if settings.PUBLIC_URL or not entry.startswith(LOOPBACK)]
    if any(entry.lower().rpartition(":")[0] == host for entry in entries):
        return True
    if not (any(entry[0].isdigit() or entry.count(":") > 1 for entry in entries) and get_allowed_networks()):
        return False
    try:
        return bool(cache.get_or_set(f"private:{host[:200]}", lambda: _look_up(host), REMEMBERED_SECONDS))
    except (Refused, *OUTAGE):
        # It may be either, and the next reading finds out.
        return True


def _look_up(host: str) -> bool:
    return not all(is_public(ip_address(address)) for address in resolve(host, 443, LOOKUP_SECONDS))
