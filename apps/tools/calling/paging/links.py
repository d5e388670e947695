"""Reads links to other pages. None is ever opened: only the part of its query that picks a page is taken."""

import re
from collections.abc import Collection
from urllib.parse import quote, unquote_plus

from apps.tools.calling.building.url import list_query_names, split_template
from apps.tools.calling.paging.parameters import AUTO, CURSOR, OFFSET, PAGE, SIZE, fold, get_wire_name
from apps.tools.specs import Command

RELATIONS = ("next", "prev", "previous", "first", "last")
LINK = re.compile(r"<([^<>]*)>([^<]*)")
RELATION = re.compile(r'(?i);\s?rel\s?=\s?(?:"([^"]*)"|([^\s;,]*))')
# In a link these say where the page starts, whatever they mean as a command's own arguments.
POSITION = re.compile(
    rf"{PAGE.pattern}|{OFFSET.pattern}|{CURSOR.pattern}|p|start|from|next|token|continue|bookmark"
    r"|(?:id|starting|ending|page|search)?(?:after|before)(?:id)?|(?:since|until|max|min|last)(?:id)?"
)


def read_links(header: str) -> dict[str, str]:
    """The URLs of a `Link` header that lead to other pages, by their relations."""
    links: dict[str, str] = {}
    for url, rest in LINK.findall(header):
        for relation in " ".join(map("".join, RELATION.findall(rest))).lower().split():
            if relation in RELATIONS:
                links.setdefault(relation, url)
    return links


def is_link(value: object) -> bool:
    return isinstance(value, str) and (
        value.startswith(("http://", "https://")) or bool(re.match(r"[\w/.-]*\?.", value))
    )


class Query:
    """What a link may set in one call's query."""

    def __init__(self, command: Command, url: str, fixed: Collection[str]) -> None:
        """`url` is the call's own. Whatever is in its query but no argument's is static, or a credential."""
        free = {p.name for name, p in command.placements.items() if p.location == "query" and name not in fixed}
        static = list_query_names(split_template(command.path)[1])
        sent = [name for name in list_query_names(split_template(url)[1]) if name not in free]
        self._taken = {fold(name) for name in (*static, *sent, *(get_wire_name(command, name) for name in fixed))}
        paging = command.paging or AUTO
        self._named = {role: fold(get_wire_name(command, getattr(paging, role))) for role in ("parameter", "size")}

    def pick(self, link: str) -> dict[str, str]:
        """Names, and values as they are to be sent. Empty if nothing in it that may be set says where to start."""
        pairs = [pair.partition("=") for pair in split_template(link)[1].split("&")]
        values = {unquote_plus(name): quote(value, safe="%+=/:,") for name, _, value in pairs if name and value}
        values = {name: value for name, value in values.items() if fold(name) and not self._is_taken(name)}
        if not any(map(self._is_position, values)):
            return {}
        return {name: value for name, value in values.items() if self._is_position(name) or self._is_size(name)}

    def _is_taken(self, name: str) -> bool:
        # To some servers, `page[x]` replaces `page`.
        return fold(name) in self._taken or fold(name.partition("[")[0]) in self._taken

    def _is_position(self, name: str) -> bool:
        return fold(name) == self._named["parameter"] or bool(POSITION.fullmatch(fold(name)))

    def _is_size(self, name: str) -> bool:
        return fold(name) in (self._named["size"], "size", "count", "top") or bool(SIZE.fullmatch(fold(name)))
