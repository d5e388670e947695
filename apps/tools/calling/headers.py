"""Picks the headers of a reply that the model is shown: paging, totals, and where a thing was created."""

from collections.abc import Collection

from apps.tools.calling.paging.links import Query, is_link, read_links
from apps.tools.calling.paging.signs import is_paging_header
from apps.tools.calling.results import Result
from apps.tools.specs import Command

# A longer one is left out. Cutting it could leave half a secret, which would not be recognised.
MAX_CHARACTERS = 1000
MAX_HEADERS = 12


def pick_headers(result: Result, command: Command, fixed: Collection[str]) -> dict[str, str]:
    def shorten(link: str) -> str:
        """A link repeats the request, with its fixed arguments and keys. Only its position stays."""
        return "?" + "&".join(f"{name}={text}" for name, text in Query(command, result.url, fixed).pick(link).items())

    picked: dict[str, str] = {}
    for name, text in result.headers.items():
        if name == "link":
            text = ", ".join(f'<{shorten(url)}>; rel="{relation}"' for relation, url in read_links(text).items())
        elif name == "location":
            text = text if result.ok else ""
        elif name == "x-pagination" or not is_paging_header(name):
            # The first is JSON, which can hold links. `Result.page` has what it says.
            continue
        elif is_link(text):
            text = shorten(text)
        if 0 < len(text) <= MAX_CHARACTERS and len(picked) < MAX_HEADERS:
            picked[name] = text
    return picked
