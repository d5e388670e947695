"""Keeps secret values out of results, in the spellings that an API may echo them in."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec

from apps.core.concurrency.caches import remember
from apps.core.concurrency.waiting import give_way
from apps.tools.calling.results import PageRequest, Result

REDACTED = "REDACTED"
# Every authentication header is stored as a secret, even a version such as "2". Hiding each "2" in a reply would
# wreck it, so the shortest values are not looked for, and short ones only as whole words.
MIN_LENGTH = 4
MIN_LENGTH_INSIDE_WORDS = 8
# A token URL can hand out megabytes, and a pattern for that would take minutes to build.
MAX_PATTERN_LENGTH = 4096
SHOWN_FIELDS = ("value", "error", "url", "request_headers", "request_body", "headers", "page_requests")
URL_SAFE_BASE64 = str.maketrans("+/", "-_")


def redact(result: Result, secrets: Iterable[str]) -> Result:
    hiders = [
        _make_hider(secret) if len(secret) <= MAX_PATTERN_LENGTH else partial(_hide_exactly, secret)
        for secret in sorted(set(secrets), key=len, reverse=True)
        if len(secret) >= MIN_LENGTH
    ]
    if not hiders:
        return result

    def hide(text: str) -> str:
        for hider in hiders:
            text = hider(text)
        return text

    def hide_within(value: Any) -> Any:
        give_way()
        if isinstance(value, dict):
            return {hide(key): hide_within(member) for key, member in value.items()}
        if isinstance(value, list):
            return [hide_within(item) for item in value]
        if isinstance(value, str):
            return hide(value)
        if isinstance(value, PageRequest):
            return replace(value, url=hide(value.url), body=hide(value.body), error=hide(value.error))
        return REDACTED if type(value) in (int, float) and hide(str(value)) != str(value) else value

    shown = {name: getattr(result, name) for name in SHOWN_FIELDS}
    # Nearly every result is clean, and one look at the whole text is far quicker than a walk.
    text = msgspec.json.encode(shown).decode()
    return result if hide(text) == text else replace(result, **hide_within(shown))


@remember(lambda hider, secret: 1000 * len(secret))
def _make_hider(secret: str) -> Callable[[str], str]:
    spellings = {secret, *_list_base64(secret)}
    clues = {max(re.split("[^A-Za-z0-9]", spelling), key=len) for spelling in spellings}
    choices = "|".join(
        "".join(map(_match_character, re.findall(r"(?s)\\+|.", text)))
        for text in sorted(spellings, key=len, reverse=True)
    )
    if len(secret) < MIN_LENGTH_INSIDE_WORDS:
        choices = rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{{2}})|(?<=\\[nrt]))(?:{choices})(?![A-Za-z0-9])"
    return lambda text: re.sub(choices, REDACTED, text) if any(clue in text for clue in clues) else text


def _hide_exactly(secret: str, text: str) -> str:
    for spelling in (secret, quote(secret, safe=""), msgspec.json.encode(secret).decode()[1:-1], *_list_base64(secret)):
        text = text.replace(spelling, REDACTED)
    return text


def _list_base64(secret: str) -> set[str]:
    """Alone, and at each of the three offsets that it can have inside longer text."""
    data = secret.encode()
    forms = {b64encode(data).decode().rstrip("=")}
    if len(secret) >= MIN_LENGTH_INSIDE_WORDS:
        for offset, skipped in enumerate((0, 2, 3)):
            forms.add(b64encode(bytes(offset) + data).decode()[skipped : (offset + len(data)) * 4 // 3])
    return forms | {form.translate(URL_SAFE_BASE64) for form in forms}


def _match_character(character: str) -> str:
    """As it is, or escaped for a URL, JSON or HTML, once or twice."""
    if character.isascii() and character.isalnum():
        return character
    if character.startswith("\\"):
        # A run is taken whole, or the search would try every way of sharing it out.
        return r"(?i:\\|%(?:25)?5c){1,64}+"
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    units = character.encode("utf-16-be").hex(" ", 2).split()
    escaped = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    plus = r"|\+" if character == " " else ""
    return rf"(?:(?i:{percent}|{escaped})|&#?\w{{2,6}};|\\{{0,7}}{re.escape(character)}{plus})"
