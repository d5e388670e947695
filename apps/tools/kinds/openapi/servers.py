import re
from typing import Any
from urllib.parse import urljoin

from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.tools.kinds.openapi.document import Document, Node, as_list, as_mapping, as_text, as_texts

VARIABLE = re.compile(r"\{([^{}]*)\}")
BARE_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,}|\d+(\.\d+){3})(:\d+)?(/|$)")


def find_endpoint(document: Document, document_url: str) -> str:
    """The first server that the document gives a whole address for. Empty, and reported, if there is none."""
    root = document.root
    urls = _list_urls(root.get("servers")) or [_read_swagger_url(root, document_url)]
    endpoint = _choose(urls, document_url)
    if not endpoint:
        hint = f", only {urls[0]}" if urls[0] != "/" else ""
        document.where = "servers"
        document.report(f"The document gives no whole server address{hint}. Set the endpoint URL.")
    return endpoint


def find_own_server(document: Document, servers: Any, endpoint: str) -> str:
    """An operation's server, if the tool's endpoint is not among those it lists."""
    urls = _list_urls(servers)
    if not urls or (endpoint and endpoint in (make_absolute(url, endpoint).rstrip("/") for url in urls)):
        return ""
    if not (server := _choose(urls, endpoint)):
        document.report(f"Its own server, {urls[0]}, is not a whole address, so it goes to the endpoint URL.")
    return server


def make_absolute(url: str, base: str) -> str:
    """Empty if the result is not an address that can be called."""
    if BARE_HOST.match(url) or (url.startswith("//") and not base):
        url = f"https://{url.removeprefix('//')}"
    try:
        url = urljoin(base, url)
        origin_of(url)
    except (Refused, ValueError):
        return ""
    return url if url.isprintable() and not re.search(r"[{}<>]", url) else ""


def _choose(urls: list[str], base: str) -> str:
    usable = [absolute.rstrip("/") for url in urls if (absolute := make_absolute(url, base))]
    if not usable:
        return ""
    secure = usable[0].replace("http://", "https://", 1)
    return secure if secure in usable else usable[0]


def _list_urls(servers: Any) -> list[str]:
    listed = as_list(servers) or [servers]
    return [url for server in listed if (url := as_text(server) or _fill_variables(as_mapping(server)))]


def _fill_variables(server: Node) -> str:
    def fill(match: re.Match[str]) -> str:
        variable = as_mapping(as_mapping(server.get("variables")).get(match[1]))
        if variable.get("default") is not None:
            return as_text(variable["default"])
        return next(iter(as_texts(variable.get("enum"))), match[0])

    return VARIABLE.sub(fill, as_text(server.get("url")))


def _read_swagger_url(root: Node, document_url: str) -> str:
    host, path = as_text(root.get("host")).rstrip("/"), f"/{as_text(root.get('basePath')).lstrip('/')}"
    if not host or "://" in host:
        return host + path
    schemes = [scheme.lower() for scheme in as_texts(root.get("schemes"))] or [document_url.partition(":")[0]]
    return f"{'http' if 'http' in schemes and 'https' not in schemes else 'https'}://{host}{path}"
