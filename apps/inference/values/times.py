"""Times of day as people write them."""

import re
from functools import cache, partial

from apps.inference.values.scanning import Scan
from apps.inference.values.vocabulary import choose, find_chosen, join, load_vocabulary

HOUR = r"(?<![\d:#$€£])(?<!\d[.,])(?P<hour>[01]?\d|2[0-4])º?"
MINUTES = r"(?P<minutes>[0-5]?\d)"
MORNING, EVENING, NIGHT = range(3)
# What follows a timestamp's minutes.
SECONDS = r"(?::[0-5]\d(?:\.\d{1,9})?(?:z|[+-]\d\d:?\d\d)?|z)?"
# "6-8 pm" begins in the evening too.
RANGE_END = re.compile(r" ?(?:[-\u2013]|to|and|or) ?(\d\d?)(?::\d\d)? ?([ap])\.?m\b")


def take_times(scan: Scan) -> None:
    hint, phrases, plain, named = _compile(scan.language)
    if hint.search(scan.rest):
        for pattern, minutes in phrases:
            scan.take(pattern, partial(_read_phrase, added=minutes))
        scan.take(named, _read_named)
        scan.take(plain, _read_plain)


@cache
def _compile(
    language: str,
) -> tuple[re.Pattern[str], list[tuple[re.Pattern[str], int]], re.Pattern[str], re.Pattern[str]]:
    words = load_vocabulary(language)
    parts = (words.morning, words.evening, words.night)
    # In German, "am" is a word.
    marks = (r"a\.m\.?" if language == "de" else r"a\.m\.?|am", r"p\.m\.?|pm")
    before = rf"(?:{choose('before', parts)} )?(?:(?P<at>{words.at}) )?"
    after = rf"(?: ?(?P<oclock>{words.oclock}))?(?: ?{choose('mark', marks)})?(?: {choose('after', parts)})?"
    phrases = [
        (words.compile(before + phrase.replace("M", MINUTES).replace("H", HOUR) + after), minutes)
        for phrase, minutes in words.clock.items()
    ]
    clock = rf"{HOUR}(?:(?P<sign>[:.h ])(?P<minutes>[0-5]\d){SECONDS}|(?P<h> ?h))?(?![.,:]\d)"
    named = choose("named", (words.midnight, words.noon))
    hint = re.compile(join([r"\d", words.midnight, words.noon]))
    return hint, phrases, words.compile(before + clock + after), words.compile(named)


def _read_named(scan: Scan, match: re.Match[str]) -> bool:
    return scan.add("time", match.span(), "12:00" if find_chosen(match, "named") else "00:00")


def _read_phrase(scan: Scan, match: re.Match[str], added: int) -> bool:
    return _add(scan, match, added * int(match.groupdict().get("minutes") or 1), _find_part(match))


def _read_plain(scan: Scan, match: re.Match[str]) -> bool:
    hour, sign, part = int(match["hour"]), match["sign"], _find_part(match)
    is_marked = bool(match["oclock"]) or find_chosen(match, "mark", "after") is not None
    if part is None and (end := RANGE_END.match(scan.rest, match.end())) and 0 < hour <= 12:
        is_same_half = hour % 12 <= int(end[1]) % 12
        part, is_marked = EVENING if (end[2] == "p") == is_same_half else MORNING, True
    is_led = bool(match["at"]) or part is not None
    if sign == " " and not scan.get_written(match.span("minutes"))[0].isalpha() and not is_marked:
        return False
    # Elsewhere, "24h" is a length of time.
    is_sure = is_marked or sign in (":", "h") or bool(match["h"] and scan.language in ("fr", "pt") and hour < 24)
    # "Tomorrow night 2 people" has no time, and "3 nights" none either.
    if not is_sure and not (is_led and scan.ends_phrase(match.end())):
        return False
    if part == NIGHT and not sign and re.search(r"\d night$", match[0]):
        return False
    _add(scan, match, int(match["minutes"] or 0), part)
    # "At 7" may be a price.
    return is_sure or part is not None or sign == " "


def _find_part(match: re.Match[str]) -> int | None:
    mark = find_chosen(match, "mark")
    return find_chosen(match, "before", "after") if mark is None else mark


def _add(scan: Scan, match: re.Match[str], minutes: int, part: int | None) -> bool:
    hour = int(match["hour"])
    if hour > 12 or hour == 0 or (part is None and match["hour"].startswith("0")):
        hours = [hour]
    elif part is None:
        hours = [hour] if hour == 12 else [hour, hour + 12]
    elif hour == 12 and minutes < 0:
        hours = [24 if part == NIGHT else 12]
    elif part == NIGHT:
        hours = [hour % 12 if hour % 12 < 5 else hour + 12]
    else:
        hours = [hour % 12 + 12 * (part == EVENING)]
    times = ["{:02}:{:02}".format(*divmod((each * 60 + minutes) % 1440, 60)) for each in hours]
    start = match.end("at") if match["at"] and match.start("at") == match.start() else match.start()
    return scan.add("time", (start + (scan.rest[start] == " "), match.end()), *times)
