"""What any page or file is read into."""

import re
from dataclasses import dataclass, field

from apps.core.errors import Refused

MAX_FILE_BYTES = 20 * 2**20
MAX_TEXT_CHARACTERS = 2_000_000
MAX_TITLE_CHARACTERS = 200
LINK = re.compile(r"https?://[^\s/]\S{0,590}", re.IGNORECASE)


@dataclass(slots=True)
class Content:
    title: str = ""
    # Markdown. A heading may end in {#anchor}.
    text: str = ""
    # Where a visitor can read it.
    url: str = ""
    links: list[str] = field(default_factory=list)
    # Why it has no text, if that is a fault.
    problem: str = ""


def refuse_file(message: str) -> Refused:
    return Refused("unreadable_file", message, field="files")


def check_content(content: Content) -> None:
    if len(content.text) > MAX_TEXT_CHARACTERS:
        raise refuse_file(f"Its text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. Split it.")
    if content.url and not LINK.fullmatch(content.url):
        raise refuse_file("Its `url` has to start with https:// or http://, and have at most 600 characters.")
