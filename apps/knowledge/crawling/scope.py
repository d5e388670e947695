"""Which addresses belong to a site."""

import posixpath
import re
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from apps.core.errors import Refused
from apps.knowledge.models import MAX_ADDRESS_CHARACTERS

ASSET = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|json|map|zip|t?gz|bz2|xz|tar|exe|dmg|apk|mp[34]|mov|webm|woff2?|ttf"
    r"|xml|rss|atom|csv|xlsx?|pptx?|epub)$",
    re.IGNORECASE,
)
SITEMAP = re.compile(r"\.xml(?:\.gz)?$", re.IGNORECASE)
FILE = re.compile(r"\.(?:[sx]?html?|php|aspx?|xml|gz|pdf|docx|md|txt)$", re.IGNORECASE)
TRACKING = re.compile(r"utm_|gclid=|fbclid=")
UNQUOTED = "%/:=&?~+!$,;'@()*[]"


def clean_address(typed: str) -> str:
    typed = typed.strip()
    if address := tidy(typed if "://" in typed else f"https://{typed}"):
        return address
    message = "Give an address such as https://help.example.com/, with no user name or password in it."
    raise Refused("bad_url", message, field="site")


def tidy(url: str) -> str:
    """One spelling for each page. Empty for what is no web address."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not host or re.search(r"[@\s\x00-\x1f]", parts.netloc):
        return ""
    place = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    query = "&".join(pair for pair in parts.query.split("&") if not TRACKING.match(pair))
    path, query = (quote(each, UNQUOTED, errors="replace") for each in (parts.path or "/", query))
    url = urlunsplit((parts.scheme, place, path, query, ""))
    return url if len(url) <= MAX_ADDRESS_CHARACTERS else ""


def is_sitemap(url: str) -> bool:
    return bool(SITEMAP.search(urlsplit(url).path))


class Scope:
    """All that is under an address, or beside it if it names a file. With or without https and www."""

    def __init__(self, address: str) -> None:
        path = unquote(urlsplit(address).path)
        self._host = _name_host(address)
        self._folder = (posixpath.dirname(path) if FILE.search(path) else path).rstrip("/") + "/"

    def has_host(self, url: str) -> bool:
        return _name_host(url) == self._host

    def holds(self, url: str) -> bool:
        path = posixpath.normpath(unquote(urlsplit(url).path).replace("\\", "/"))
        return self.has_host(url) and f"{path}/".startswith(self._folder) and not ASSET.search(path)


def _name_host(url: str) -> str:
    return urlsplit(url).netloc.removeprefix("www.")
