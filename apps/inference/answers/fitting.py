"""Cuts an API's reply to the room that a prompt has for it, keeping its shape and saying what is gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from apps.core.concurrency.waiting import give_way
from apps.inference.text import byte_size, to_json

# A value with less room than this says nothing useful.
MIN_BYTES = 48
NOTE_BYTES = 40
GAP_BYTES = 52
# The least room for one item of a list whose items do not fit whole.
ITEM_BYTES = 400
# Each level measures all that is below it again. Past this one, what does not fit is cut as text.
MAX_DEPTH = 12
LONG_BYTES = 2**17
SEARCHED_ITEMS = 5000
SEARCHED_CHARACTERS = 2000
GAP = re.compile(r"\[items? (\d{1,9})(?: to (\d{1,9}))? of \d+ left out]")
CUT_NOTICE = "This reply was too long and is shown in part. Do not present it as complete.\n"


def fit_reply(value: Any, room_bytes: int, question: str = "") -> str:
    """`value` as text. A long list keeps its first and last items, and then those that mention words of `question`."""
    text = value if isinstance(value, str) else to_json(value)
    if byte_size(text) <= room_bytes:
        return text
    part = shorten(value, max(room_bytes - len(CUT_NOTICE), MIN_BYTES), question)
    return CUT_NOTICE + (part if isinstance(part, str) else to_json(part))


def shorten(value: Any, room_bytes: int, question: str = "") -> Any:
    """A value of the same shape, with notes in the place of what it leaves out."""
    return _cut(value, room_bytes, set(re.findall(r"\w{3,}|\d+", question.lower()[:1000])))


def count_items(listed: list[Any]) -> int:
    """How many a list had before it was shortened."""
    return _number_items(listed)[1]


def cut_text(text: str, room_bytes: int) -> str:
    if byte_size(text) <= room_bytes:
        return text
    kept = text[:room_bytes].encode(errors="replace")[: max(room_bytes - NOTE_BYTES, 0)].decode(errors="ignore")
    # Half a number or an id would read as another, whole one.
    kept = kept[:-40] + re.sub(r"[\w.,-]+\Z", "", kept[-40:]) or kept
    return f"{kept}[{len(text) - len(kept)} more characters]"


def _write(value: Any) -> str:
    give_way()
    # Several times as quick. It spells some numbers differently, which is no matter in what is too long for a prompt.
    with suppress(TypeError, ValueError, OverflowError):
        if len(data := msgspec.json.encode(value)) > LONG_BYTES:
            return data.decode()
    return to_json(value)


def _size(value: Any) -> int:
    return byte_size(_write(value)) + 1


def _cut(value: Any, room: int, words: set[str], depth: int = 0) -> Any:
    if isinstance(value, str):
        # Escapes take room too.
        return cut_text(value, room * byte_size(value[:room]) // _size(value[:room])) if _size(value) > room else value
    if not isinstance(value, list | dict) or _size(value) <= room:
        return value
    if room < MIN_BYTES:
        return f"[{len(value)} entries left out]"
    if depth == MAX_DEPTH:
        return _cut(_write(value), room, words)
    return _cut_list(value, room, words, depth) if isinstance(value, list) else _cut_object(value, room, words, depth)


def _cut_list(listed: list[Any], room: int, words: set[str], depth: int) -> list[Any]:
    """Every item in brief comes before a few in full: a question about a list is mostly about all of it."""
    items, count = _number_items(listed)
    places = list(items)
    middle = places[1:-1][:SEARCHED_ITEMS]
    scores = dict(zip(middle, _score([_write(items[place]) for place in middle], words), strict=True))
    # Where nothing tells them apart, two from the start go in for each one from the end.
    middle.sort(key=lambda place: (-scores[place], min(place, 2 * (count - 1 - place))))
    room -= GAP_BYTES
    # The two ends and the best match are the likeliest to be asked about.
    spare = room - len(places) * (ITEM_BYTES + GAP_BYTES // 2)
    ample = max(min(room // 10, spare // 3) if spare > 0 else room // 10, min(ITEM_BYTES, room // min(count, 2)))
    kept: dict[int, Any] = {}
    for rank, place in enumerate(dict.fromkeys([*places[:1], *places[-1:], *middle])):
        # It closes a gap, narrows one, or splits one in two.
        room -= GAP_BYTES * (sum(0 <= beside < count and beside not in kept for beside in (place - 1, place + 1)) - 1)
        share = max(room // (len(places) - rank), ample if rank < 3 else ITEM_BYTES)
        item = _cut(items[place], share - 1, words, depth + 1)
        room -= _size(item)
        if room < 0:
            break
        kept[place] = item
    return list(_mark_gaps(kept, count))


def _number_items(listed: list[Any]) -> tuple[dict[int, Any], int]:
    """The items by their places, and their count, as those were before any earlier cut."""
    items, count = {}, 0
    for item in listed:
        give_way()
        if isinstance(item, str) and (gap := GAP.fullmatch(item)) and int(gap[1]) == count + 1:
            count = max(int(gap[2] or 0), count + 1)
        else:
            items[count] = item
            count += 1
    return items, count


def _mark_gaps(kept: dict[int, Any], count: int) -> Iterator[Any]:
    """Numbers count from 1, so that "the fifth" and "the last" can still be told."""
    done = 0
    for index in (*sorted(kept), count):
        if index > done:
            span = f"items {done + 1} to {index}" if index > done + 1 else f"item {index}"
            yield f"[{span} of {count} left out]"
        if index < count:
            yield kept[index]
        done = index + 1


def _cut_object(fields: dict[str, Any], room: int, words: set[str], depth: int) -> dict[str, Any]:
    room -= NOTE_BYTES
    entries = list(fields.items())[:SEARCHED_ITEMS]
    texts = [(to_json(name), _write(value)) for name, value in entries]
    scores = _score([name + value[:SEARCHED_CHARACTERS] for name, value in texts], words)
    ranks = [_rank_field(value) for _, value in entries]
    sizes, least = {}, 0
    # A link mentions a question's words only by the way.
    for index in sorted(range(len(entries)), key=lambda i: (ranks[i] > 1, -scores[i], ranks[i])):
        name_size, size = (byte_size(text) + 1 for text in texts[index])
        least += name_size + min(size, MIN_BYTES)
        if least > room:
            break
        sizes[entries[index][0]] = size
    room -= sum(map(_size, sizes))
    # The small fields go in whole, and the large ones share what they leave.
    kept: dict[str, Any] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        share = room // (len(sizes) - len(kept))
        kept[name] = fields[name] if sizes[name] <= share else _cut(fields[name], share, words, depth + 1)
        room -= sizes[name] if sizes[name] <= share else _size(kept[name])
    note = {"...": f"[{len(fields) - len(kept)} more fields]"} if len(kept) < len(fields) else {}
    return {name: kept[name] for name in fields if name in kept} | note


def _rank_field(value: Any) -> int:
    """Plain values say the most for their size. Then come nested ones, and last links and blanks."""
    if value in (None, "", [], {}) or (isinstance(value, str) and value.startswith(("http://", "https://"))):
        return 2
    return isinstance(value, list | dict)


def _score(texts: list[str], words: set[str]) -> list[float]:
    """Higher for a text with more of the words, and with rarer ones."""
    scores = [0.0] * len(texts)
    texts = [text[:SEARCHED_CHARACTERS].lower() for text in texts] if words else []
    for word in sorted(words):
        give_way()
        if found := [index for index, text in enumerate(texts) if word in text]:
            # With the word first, the search can skip to it.
            alone = re.compile(rf"{word}(?<![^\W_]{word})(?![^\W_])")
            found = [index for index in found if alone.search(texts[index])]
        for index in found:
            scores[index] += 1 / len(found)
    return scores
