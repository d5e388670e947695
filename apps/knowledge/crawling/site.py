"""Asks a site for its pages, as its robots.txt allows."""

import time
import zlib
from email.message import Message
from pathlib import PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit

from lxml import etree
from protego import Protego

from apps.core import outbound
from apps.core.concurrency.waiting import release_connection
from apps.core.errors import Refused
from apps.knowledge.crawling.scope import Scope, is_sitemap, tidy
from apps.knowledge.reading.content import MAX_FILE_BYTES, Content, check_content
from apps.knowledge.reading.files import read_file
from apps.knowledge.reading.html import read_html

ROBOT = "Callboard"
FETCH_SECONDS = 30
MAX_DELAY_SECONDS = 30
MAX_ROBOTS_BYTES = 2**20
SUFFIXES = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/markdown": ".md",
    "text/plain": ".txt",
}
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class Gone(Refused):
    """The site itself says that the page is not to be had. After any other refusal, the last copy is kept."""


class Site:
    def __init__(self, address: str) -> None:
        self._address, self._scope = address, Scope(address)
        self._robots: dict[str, Protego] = {}

    def list_sitemaps(self) -> list[str]:
        named = () if is_sitemap(self._address) else map(tidy, self._get_robots(self._address).sitemaps)
        return [url for url in named if is_sitemap(url) and self._scope.has_host(url)]

    def fetch(self, url: str, conditions: dict[str, str]) -> tuple[Content | None, dict[str, str]]:
        """Its content, or None if that has not changed, and the conditions for the next time."""
        robots = self._get_robots(url)
        if not robots.can_fetch(url, ROBOT):
            raise Gone("disallowed", "The site's robots.txt does not allow it.")
        release_connection()
        time.sleep(min(robots.crawl_delay(ROBOT) or 0, MAX_DELAY_SECONDS))
        request = outbound.Request("GET", url, {"Accept": "text/html, */*;q=0.5", **conditions})
        reply = outbound.send(request, timeout_seconds=FETCH_SECONDS, max_bytes=MAX_FILE_BYTES, follow_redirects=False)
        if reply.status == 304 and conditions:
            return None, conditions
        if 300 <= reply.status < 400 and "location" in reply.headers:
            return self._follow(url, reply.headers["location"]), {}
        if reply.status != 200:
            raise (Gone if reply.status in (404, 410) else Refused)("bad_status", f"The site answered {reply.status}.")
        content = self._read(url, reply)
        check_content(content)
        return content, {ask: reply.headers[told] for told, ask in CONDITIONS.items() if told in reply.headers}

    def _follow(self, url: str, location: str) -> Content:
        """A redirect is a page with one link, so that its target meets the scope and robots.txt like any other."""
        try:
            target = tidy(urljoin(url, location))
        except ValueError:
            target = ""
        if not (self._scope.holds(target) or (is_sitemap(target) and self._scope.has_host(target))):
            raise Refused("redirected", f"It redirects to {target or 'something'}, which is not under the address.")
        if target == url:
            raise Refused("redirected", "It redirects to itself. It may need a cookie or a sign-in.")
        return Content(links=[target])

    def _read(self, url: str, reply: outbound.Response) -> Content:
        if is_sitemap(url):
            return self._read_sitemap(reply.body)
        header = Message()
        header["Content-Type"] = reply.headers.get("content-type", "text/html")
        kind = header.get_content_type()
        if suffix := SUFFIXES.get(kind):
            content = read_file(f"{PurePosixPath(unquote(urlsplit(url).path)).stem or 'index'}{suffix}", reply.body)
            content.url = url
            return content
        if "html" not in kind:
            raise Refused("unreadable_file", f"It is {kind}, which is neither a page nor a supported file.")
        content = read_html(reply.body, url=url, charset=header.get_content_charset(""))
        content.title = content.title or url
        # A sitemap says which pages there are.
        content.links = [] if is_sitemap(self._address) else self._keep_own(content.links)
        return content

    def _read_sitemap(self, data: bytes) -> Content:
        try:
            if data.startswith(b"\x1f\x8b"):
                data = zlib.decompressobj(wbits=31).decompress(data, MAX_FILE_BYTES)
            root = etree.fromstring(data.strip(), etree.XMLParser(resolve_entities=False))
        except (zlib.error, etree.XMLSyntaxError):
            raise Refused("bad_sitemap", "It is not a sitemap that can be read, or is too large.") from None
        pages, maps = (
            [(e.text or "").strip() for e in root.iterfind(f"{{*}}{n}/{{*}}loc")] for n in ("url", "sitemap")
        )
        inner = [url for url in map(tidy, maps) if is_sitemap(url) and self._scope.has_host(url)]
        return Content(links=inner + self._keep_own(pages))

    def _keep_own(self, links: list[str]) -> list[str]:
        distinct = dict.fromkeys(link.partition("#")[0] for link in links)
        return list(dict.fromkeys(filter(self._scope.holds, map(tidy, distinct))))

    def _get_robots(self, url: str) -> Protego:
        if (address := urljoin(url, "/robots.txt")) not in self._robots:
            request = outbound.Request("GET", address)
            reply = outbound.send(request, timeout_seconds=FETCH_SECONDS, max_bytes=MAX_ROBOTS_BYTES)
            # RFC 9309: a file that is missing allows everything, and one that fails allows nothing.
            if reply.status >= 500 or reply.status == 429:
                raise Refused("bad_status", f"The site answered {reply.status} for its robots.txt.")
            rules = reply.body.decode("utf-8-sig", errors="replace") if reply.status == 200 else ""
            self._robots[address] = Protego.parse(rules)
        return self._robots[address]
