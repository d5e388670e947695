"""Cuts an API's reply to the room that a prompt has for it, keeping its shape and saying what is gone."""

import re
from typing import Any

from apps.inference.text import byte_size, to_json

# A value with less room than this says nothing useful.
MIN_BYTES = 48
NOTE_BYTES = 40
# Room for one item of a list whose items do not fit whole.
ITEM_BYTES = 400
SEARCHED_ITEMS = 5000
CUT_NOTICE = "This reply was too long and is shown in part. Do not present it as complete.\n"


def fit_reply(value: Any, room_bytes: int, question: str = "") -> str:
    """`value` as text. Of a long list, the items that mention words of `question` are kept first."""
    text = value if isinstance(value, str) else to_json(value)
    if byte_size(text) <= room_bytes:
        return text
    words = set(re.findall(r"\w{3,}|\d+", question.lower()[:1000]))
    part = _cut(value, max(room_bytes - len(CUT_NOTICE), MIN_BYTES), words)
    return CUT_NOTICE + (part if isinstance(part, str) else to_json(part))


def cut_text(text: str, room_bytes: int) -> str:
    if byte_size(text) <= room_bytes:
        return text
    kept = text[:room_bytes].encode(errors="replace")[: max(room_bytes - NOTE_BYTES, 0)].decode(errors="ignore")
    # Half a number or an id would read as another, whole one.
    kept = re.sub(r"[\w.,-]{1,40}\Z", "", kept) or kept
    return f"{kept}[{len(text) - len(kept)} more characters]"


def _size(value: Any) -> int:
    return byte_size(to_json(value)) + 1


def _cut(value: Any, room: int, words: set[str]) -> Any:
    if isinstance(value, str):
        # Escapes take room too.
        return cut_text(value, room * byte_size(value[:room]) // _size(value[:room])) if _size(value) > room else value
    if not isinstance(value, list | dict) or _size(value) <= room:
        return value
    if room < MIN_BYTES:
        return f"[{len(value)} entries left out]"
    return _cut_list(value, room, words) if isinstance(value, list) else _cut_object(value, room, words)


def _cut_list(items: list[Any], room: int, words: set[str]) -> list[Any]:
    room -= NOTE_BYTES
    share = min(room, max(room // min(len(items), 10), ITEM_BYTES))
    kept = {}
    for index in _by_relevance(items, words):
        item = _cut(items[index], share, words)
        room -= _size(item)
        if room < 0:
            break
        kept[index] = item
    note = [f"[only {len(kept)} of {len(items)} items shown]"] if len(kept) < len(items) else []
    return [kept[index] for index in sorted(kept)] + note


def _cut_object(fields: dict[str, Any], room: int, words: set[str]) -> dict[str, Any]:
    room -= NOTE_BYTES
    entries = list(fields.items())
    sizes, least = {}, 0
    for index in _by_relevance(entries, words):
        name, value = entries[index]
        size = _size(value)
        least += _size(name) + min(size, MIN_BYTES)
        if least > room:
            break
        sizes[name] = size
    room -= sum(map(_size, sizes))
    # The small fields go in whole, and the large ones share what they leave.
    kept: dict[str, Any] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        kept[name] = _cut(fields[name], room // (len(sizes) - len(kept)), words)
        room -= _size(kept[name])
    note = {"...": f"[{len(fields) - len(kept)} more fields]"} if len(kept) < len(fields) else {}
    return {name: kept[name] for name in fields if name in kept} | note


def _by_relevance(items: list[Any], words: set[str]) -> list[int]:
    """Indexes of the items, those with the question's rarest words first and the rest in order."""
    found = [words.intersection(re.findall(r"\w+", to_json(item)[:2000].lower())) for item in items[:SEARCHED_ITEMS]]
    counts = {word: sum(word in each for each in found) for word in words}
    return sorted(range(len(found)), key=lambda index: -sum(1 / counts[word] for word in sorted(found[index])))
