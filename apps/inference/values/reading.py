"""Finds the numbers, dates, times, addresses and ids in a text."""

import re
from datetime import date, datetime
from functools import cache, lru_cache

from apps.core.concurrency.caches import remember
from apps.inference.values.dates import add_named_days, take_numeric_dates, take_worded_dates
from apps.inference.values.scanning import Scan
from apps.inference.values.times import take_times
from apps.inference.values.value import Form, Value
from apps.inference.values.vocabulary import load_vocabulary

__all__ = ["Value", "find_values"]

SHORT_CHARACTERS, CACHED_CHARACTERS = 300, 2000
VALUE_BYTES = 250
DIGIT = re.compile(r"\d")
EMAIL = re.compile(r"(?<![a-z0-9._%+-])[a-z0-9][a-z0-9._%+'-]{0,63}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,6}")
LINK = re.compile(
    r"(?<![a-z0-9@._/-])(?:(?:https?://|www\.)[a-z0-9\[]"
    r"|(?:[a-z0-9-]{1,63}\.){1,4}(?:com|org|net|io|dev|gov|edu|example|co\.uk)(?![a-z0-9@-]|\.[a-z]))"
    r"(?:[^\s<>\"`*|()\[\]\0\u3000-\u9fff]|\([^\s()]{0,100}\))*"
)
PHONE = re.compile(
    r"(?<![a-z0-9_#$€£+-])(?<!\d[.,])(?:"
    r"\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,13}"
    r"|(?:1[ -])?\(\d{2,5}\) ?\d{3,5}[ .-]?\d{3,4}"
    r"|(?:1[ .-])?\d{3}([ .-])\d{3}\1\d{4}"
    r"|0\d{1,4}(?:[ .-]\d{2,8}){2,4}|0\d{2,4}[ /-]\d{6,8}|0\d{9,10}"
    r")(?![a-z0-9_]|[-:]\d)"
)
TOKEN = re.compile(r"(?<![a-z0-9_])(?<!\d[:,])#?[a-z0-9]+(?:(?:[_-]+|\.(?=\d))[a-z0-9]+)*(?![a-z0-9]|:\d\d)")
# A number with its unit or ending, as in 6pm, 18h30, 3rd and 10kg.
MEASURE = re.compile(r"[\d.]+(?:[a-z]{2,7}|[eghklmsx]|h\d\d|[AP]M|K|[KMGT]B|ST|ND|RD|TH)?")
CURRENCY = "usd|eur|gbp|chf|cad|aud|jpy|inr"
GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}") for mark in ",."}
MAX_DIGITS = 30
PHONE_DIGITS = range(8, 16)


def find_values(text: str, *, now: datetime, language: str) -> tuple[Value, ...]:
    """In text order. Words that can be of two kinds, such as "at 7" or "the 3rd", give a value of each."""
    read = _read_short if len(text) <= SHORT_CHARACTERS else _read_long if len(text) <= CACHED_CHARACTERS else _read
    return read(text, now.date(), language)


def _read(text: str, today: date, language: str) -> tuple[Value, ...]:
    scan = Scan(text, today, language)
    if "." in text or "://" in text:
        scan.take(LINK, _read_link)
    if "@" in text:
        scan.take(EMAIL, lambda scan, match: scan.add("email", match.span()))
    if DIGIT.search(text) or "_" in text:
        take_numeric_dates(scan)
        if len(DIGIT.findall(scan.rest)) >= PHONE_DIGITS[0]:
            scan.take(PHONE, _read_phone)
        scan.take(TOKEN, _read_code)
    scan.turn_words_into_digits()
    add_named_days(scan)
    take_times(scan)
    take_worded_dates(scan)
    if DIGIT.search(scan.rest):
        scan.take(_compile_number(language), _read_number)
    return tuple(sorted(scan.values, key=lambda value: value.start))


# Every turn brings new short texts, which would crowd releases out of the shared budget.
_read_short = lru_cache(maxsize=512)(_read)
_read_long = remember(lambda values, text, *_: 4 * len(text) + VALUE_BYTES * len(values))(_read)


def _read_link(scan: Scan, match: re.Match[str]) -> bool:
    return scan.add("link", (match.start(), match.start() + len(match[0].rstrip(".,;:!?'»”"))))


def _read_phone(scan: Scan, match: re.Match[str]) -> bool:
    return len(DIGIT.findall(match[0])) in PHONE_DIGITS and scan.add("phone", match.span())


def _read_code(scan: Scan, match: re.Match[str]) -> bool:
    token = match[0]
    if "_" not in token and not DIGIT.search(token):
        return False
    first, *rest = parts = scan.get_written(match.span()).removeprefix("#").split("-")
    if re.fullmatch(r"#?[\d.-]+", token):
        is_version = first.count(".") > 1 and not GROUPED["."].fullmatch(first)
        is_padded = any(re.fullmatch(r"0\d{2,}", part) for part in parts)
        is_range = len(parts) == 2 and (len(first) < 3 or (len(first), first) < (len(rest[0]), rest[0]))
        is_code = is_version or is_padded or len(token) > MAX_DIGITS or (bool(rest) and not is_range)
    elif MEASURE.fullmatch(first):
        is_date = re.fullmatch(r"\d\d?-[a-z]{3}-\d{4}", token)
        is_code = not is_date and not all(MEASURE.fullmatch(part) or part.isalpha() for part in rest)
        is_code |= first.isdigit() and any(part.isupper() and part.isalpha() for part in rest) and not is_date
    else:
        is_code = not re.fullmatch(rf"(?:{CURRENCY}|x)[\d.]+|[\d.]+(?:{CURRENCY})", token)
    return is_code and scan.add("code", match.span())


@cache
def _compile_number(language: str) -> re.Pattern[str]:
    words = load_vocabulary(language)
    spaced = r"[1-9]\d{0,2}(?: \d{3})+(?:,\d+)?(?!\d)|" if words.has_decimal_comma else ""
    # A full stop ends a sentence more often than it makes an ordinal.
    ordinal = r"\.(?= [a-z])" if language == "de" else words.ordinal
    return re.compile(
        rf"(?P<minus>(?<![^\s(:])-[$€£]?)?(?P<digits>{spaced}\d+(?:[.,]\d+|'\d{{3}})*|(?<![\w.])\.\d+)"
        rf"(?:(?P<ordinal>º|(?:{ordinal})(?![a-z]))|(?P<thousands>k\b)|(?P<percent> ?(?:%|per ?cent\b)))?"
    )


def _read_number(scan: Scan, match: re.Match[str]) -> bool:
    digits = re.sub("[ ']", "", match["digits"])
    is_money = bool(re.search("[$€£]", scan.rest[max(match.start() - 1, 0) : match.end() + 2]))
    readings = _parse(digits, scan.words.has_decimal_comma or (is_money and not GROUPED[","].match(digits)))
    if not readings:
        for part in re.finditer(rf"\d{{1,{MAX_DIGITS}}}(?:\.\d+)?", match["digits"]):
            start = match.start("digits")
            scan.add("number", (start + part.start(), start + part.end()), *_parse(part[0][:MAX_DIGITS], False))
        return True
    factor = (-1 if match["minus"] else 1) * (1000 if match["thousands"] else 1)
    readings = [_tidy(each * factor) for each in readings]
    form: Form = "ordinal" if match["ordinal"] else "percent" if match["percent"] else ""
    if match["percent"]:
        readings.append(_tidy(readings[0] / 100))
    return scan.add("number", match.span(), *readings, form=form)


def _parse(digits: str, has_decimal_comma: bool) -> list[float]:
    """Its readings, the likeliest first, or none if it is a list such as 1,2,3."""
    if len(digits) > MAX_DIGITS:
        return []
    if digits.isdigit():
        return [int(digits)]
    mark = "," if digits.rfind(",") > digits.rfind(".") else "."
    other = ",."[mark == ","]
    whole, _, fraction = digits.rpartition(mark)
    is_decimal = mark not in whole and (other not in whole or GROUPED[other].fullmatch(whole))
    as_decimal = [_tidy(float(f"{whole.replace(other, '')}.{fraction}"))] if is_decimal else []
    as_grouped: list[float] = [int(digits.replace(mark, ""))] if GROUPED[mark].fullmatch(digits) else []
    if has_decimal_comma:
        return as_decimal + as_grouped if mark == "," else as_grouped + as_decimal
    return as_decimal if mark == "." and as_decimal else as_grouped or (as_decimal if other in whole else [])


def _tidy(number: float) -> float:
    return int(number) if number == int(number) else round(number, 12)
