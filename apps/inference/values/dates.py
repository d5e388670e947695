"""Dates as people write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

from dateutil.relativedelta import relativedelta

from apps.inference.values.scanning import Scan
from apps.inference.values.value import Form
from apps.inference.values.vocabulary import choose, find_chosen, join, load_vocabulary

Reader = Callable[[Scan, re.Match[str]], bool]

JOINED_DIGITS = re.compile(r"\d[-/.]\d")
YEAR_FIRST = re.compile(r"(?<![a-z0-9_/.-])([12]\d{3})([-/.])(\d\d?)\2(\d\d?)(?:t(?=\d\d:)|(?![a-z0-9_]|[-/.]\d))")
YEAR_LAST = re.compile(r"(?<![a-z0-9_/.-])(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|\d\d)(?![a-z0-9_]|[-/.]\d)")
NO_YEAR = re.compile(r"(?<![a-z0-9_/.,-])(\d\d?)(?:/(\d\d?)(?![a-z0-9_/]|[.,]\d)|\.(\d\d?)\.(?!\d))")
# With nothing to say otherwise, a date this little way back is that one, and not next year's.
RECENT = timedelta(days=45)
# The longer names are tried first.
NAMED_OFFSETS = (-2, 2, -1, 0, 1)


def take_numeric_dates(scan: Scan) -> None:
    if JOINED_DIGITS.search(scan.rest):
        scan.take(YEAR_FIRST, _read_year_first)
        scan.take(YEAR_LAST, _read_year_last)
        scan.take(NO_YEAR, _read_no_year)


def add_named_days(scan: Scan) -> None:
    """Leaves their words, since "tonight at 7" needs them for the time too."""
    for match in _compile_named_days(scan.language).finditer(scan.rest):
        offset = NAMED_OFFSETS[find_chosen(match, "day") or 0]
        _add(scan, match.span(), [scan.today + timedelta(offset)], "relative")


def take_worded_dates(scan: Scan) -> None:
    hints, readers = _compile(scan.language)
    present = {group for group, hint in hints.items() if hint.search(scan.rest)}
    for pattern, read, needed in readers:
        if needed <= present:
            scan.take(pattern, read)


@cache
def _compile_named_days(language: str) -> re.Pattern[str]:
    words = load_vocabulary(language)
    return words.compile(choose("day", [words.days[offset + 2] for offset in NAMED_OFFSETS if words.days]))


@cache
def _compile(language: str) -> tuple[dict[str, re.Pattern[str]], list[tuple[re.Pattern[str], Reader, set[str]]]]:
    """The readers are slow, so each comes with the groups that it cannot match without, and each group with a hint."""
    words = load_vocabulary(language)
    suffix, of = f"(?:º|{words.ordinal}|{words.day})", f"(?:(?:{words.of}) )?"
    day = rf"(?<![\d:#$€£])(?<!\d[.,])(?P<day>\d\d?)(?P<suffix>{suffix})?"
    last_day = rf"(?: ?[-\u2013] ?(?P<last>\d\d?){suffix}?)?"
    month, weekday = choose("month", words.months), choose("weekday", words.weekdays)
    year = rf"(?:(?:,? {of}|-)(?P<year>(?:19|20)\d\d)(?![.,:]\d))?"
    # The weekday of "Monday, March 4" is no date of its own.
    named = rf"(?:{join(words.weekdays)},? (?:(?:{words.the}) )?)?"
    lead = rf"(?:(?P<on>{words.on}) )?(?:(?P<the>{words.the}) )"
    count = rf"(?:(?P<count>\d{{1,3}}|{words.one}) )?{choose('unit', words.units)}"
    readers: list[tuple[str, Reader]] = [
        (rf"{named}{day}{last_day}(?: (?P<of>{words.of}) |[ -]?){month}(?:\.(?= \d{{4}}))?{year}", _read_day_first),
        (rf"{named}{month}\.? (?:(?:{words.the}) )?{day}{last_day}(?![:.,]\d(?!\d{{3}})|%){year}", _read_month),
    ]
    if words.is_unspaced:
        numbered = rf"(?:(?P<year>\d{{4}}) 年 )?(?P<month>\d\d?) 月 {day}(?: \((?:.|{join(words.weekdays)})\))?"
        readers = [(numbered, _read_month)]
    readers += [
        (rf"{day} {of}{choose('which', words.which_months)}", _read_day_of_month),
        (rf"{choose('which', words.which_months)},? (?:{lead}|{of}){day}", _read_day_of_month),
        (rf"{choose('week', words.weeks)},? (?:(?:{words.on}|{words.the}|{words.of}) )?{weekday}", _read_weekday),
        (rf"{weekday},? {of}{choose('week', words.weeks)}", _read_weekday),
        (rf"(?:{join(words.weekdays)},? (?=(?:{words.the}) ))?{lead}{'?' * words.is_unspaced}{day}", _read_day),
        (rf"(?:{choose('which', words.which)} )?{weekday}(?: {choose('then', words.which)})?", _read_weekday),
    ]
    spans = [(each, _read_ahead) for each in words.ahead] + [(each, _read_ago) for each in words.ago]
    readers[2:2] = [(phrase.replace("N", count), read) for phrase, read in spans]
    hints = {"day": r"\d", "weekday_0": join(words.weekdays), "unit_0": join(words.units)}
    patterns = [(words.compile(pattern), read) for pattern, read in readers]
    needs = [(pattern, read, hints.keys() & pattern.groupindex) for pattern, read in patterns]
    return {group: re.compile(hint) for group, hint in hints.items()}, needs


def _add(scan: Scan, span: tuple[int, int], days: Iterable[date], form: Form = "") -> bool:
    readings = [day.isoformat() for day in days]
    return bool(readings) and scan.add("date", span, *readings, form=form)


def _make(*triples: tuple[int, int, int]) -> list[date]:
    days = []
    for triple in triples:
        with suppress(ValueError):
            days.append(date(*triple))
    return days


def _order_by_tense(scan: Scan, place: int, days: list[date], recent: timedelta = timedelta()) -> list[date]:
    """The nearest day on either side of today, the likelier first."""
    tense, today = scan.find_tense(place), scan.today
    if today in days:
        return [today]
    behind, ahead = [day for day in days if day < today][-1:], [day for day in days if day > today][:1]
    is_past = tense < 0 or (tense == 0 and behind and today - behind[0] <= recent)
    return behind + ahead if is_past else ahead + behind


def _guess_year(scan: Scan, place: int, month: int, day: int) -> list[date]:
    years = range(scan.today.year - 4, scan.today.year + 5)
    return _order_by_tense(scan, place, _make(*((year, month, day) for year in years)), RECENT)


def _order_pair(scan: Scan, first: str, second: str, mark: str) -> list[tuple[int, int]]:
    """As (month, day), both ways round."""
    pairs = [(int(second), int(first)), (int(first), int(second))]
    return pairs[:1] if mark == "." else pairs[::-1] if scan.words.is_month_first else pairs


def _read_year_first(scan: Scan, match: re.Match[str]) -> bool:
    return _add(scan, (match.start(), match.end(4)), _make((int(match[1]), int(match[3]), int(match[4]))))


def _read_year_last(scan: Scan, match: re.Match[str]) -> bool:
    year = int(match[4])
    if year < 100:
        # 1.2.10 is a version.
        if match[2] != "/" and len(match[0]) < 8:
            return False
        year += 2000 if year <= scan.today.year % 100 + 20 else 1900
    pairs = _order_pair(scan, match[1], match[3], match[2])
    return _add(scan, match.span(), _make(*((year, month, day) for month, day in pairs)))


def _read_no_year(scan: Scan, match: re.Match[str]) -> bool:
    if match[3] and not scan.words.has_decimal_comma:
        return False
    pairs = _order_pair(scan, match[1], match[2] or match[3], "/" if match[2] else ".")
    guesses = [_guess_year(scan, match.start(), month, day) for month, day in pairs]
    days = [each[rank] for rank in (0, 1) for each in guesses if len(each) > rank]
    # 4/5 may be a rating, and 12.10. a price at the end of a sentence.
    return _add(scan, match.span(), days, "yearless") and bool(re.search(r"(?<!\d)0", match[0]))


def _read_day_first(scan: Scan, match: re.Match[str]) -> bool:
    name = next(group for group, text in match.groupdict().items() if text and group.startswith("month_"))
    is_short = len(match[name]) <= 3 and scan.get_written(match.span(name)).islower()
    # "Order 12 may be late" has no date.
    if is_short and not (match["suffix"] or match["of"] or match["year"] or scan.ends_phrase(match.end())):
        return False
    return _read_month(scan, match)


def _read_month(scan: Scan, match: re.Match[str]) -> bool:
    groups = match.groupdict()
    month = int(groups["month"]) if "month" in groups else (find_chosen(match, "month") or 0) + 1
    parts = [(match["day"], match.span())]
    if groups.get("last") and int(match["last"]) > int(match["day"]):
        parts = [(match["day"], (match.start(), match.end("day"))), (match["last"], (match.start("last"), match.end()))]
    elif groups.get("last") and match.start("last") > max(map(match.start, (f"month_{month - 1}", "day"))):
        # "March 8 - 2 seats"
        scan.add("number", match.span("last"), int(match["last"]))
        parts = [(match["day"], (match.start(), match.end("day")))]
    if match["year"]:
        return all(_add(scan, span, _make((int(match["year"]), month, int(day)))) for day, span in parts)
    return all(_add(scan, span, _guess_year(scan, span[0], month, int(day)), "yearless") for day, span in parts)


def _read_day_of_month(scan: Scan, match: re.Match[str]) -> bool:
    if not match["suffix"] and (not scan.words.has_decimal_comma or not scan.ends_phrase(match.end())):
        return False
    month = scan.today + relativedelta(months=(find_chosen(match, "which") or 0) - 1)
    return _add(scan, match.span(), _make((month.year, month.month, int(match["day"]))))


def _read_day(scan: Scan, match: re.Match[str]) -> bool:
    needs_suffix = scan.language in ("en", "de", "nl") or scan.words.is_unspaced
    if (needs_suffix and not match["suffix"]) or not scan.ends_phrase(match.end()):
        return False
    # "The second" is more often a place in a list.
    if match["suffix"] == "º" and not match["on"] and int(match["day"]) < 10:
        return False
    months = (scan.today + relativedelta(months=step) for step in range(-2, 3))
    days = _make(*((month.year, month.month, int(match["day"])) for month in months))
    start = match.start("the") if match["on"] and match.start("on") == match.start() else match.start()
    is_added = _add(scan, (start, match.end()), _order_by_tense(scan, start, days), "day")
    return is_added and match["on"] in ("on", "op")


def _read_weekday(scan: Scan, match: re.Match[str]) -> bool:
    today, weekday = scan.today, find_chosen(match, "weekday") or 0
    ahead = (weekday - today.weekday()) % 7
    if (week := find_chosen(match, "week")) is not None:
        offset = weekday - today.weekday() + 7 * (week - 1)
        # For some, a week begins on Sunday.
        offsets = [offset, *([offset - 7] if weekday == 6 else [offset + 7] if today.weekday() == 6 else [])]
    elif (which := find_chosen(match, "which", "then")) == 0:
        offsets = [ahead - 7, ahead - 14]
    elif which == 2:
        offsets = [ahead or 7, (ahead or 7) + 7]
    elif scan.find_tense(match.start()) < 0:
        offsets = [ahead - 7, ahead]
    else:
        offsets = [ahead, ahead - 7 if ahead else 7]
    is_bare = week is None and which is None
    return _add(scan, match.span(), (today + timedelta(each) for each in offsets), "weekday" if is_bare else "relative")


def _read_ahead(scan: Scan, match: re.Match[str], sign: int = 1) -> bool:
    unit = find_chosen(match, "unit") or 0
    # Polish and Russian say "in week".
    if not (match["count"] or scan.language in ("pl", "ru")):
        return False
    count = sign * (int(match["count"]) if (match["count"] or "").isdigit() else 1)
    step = relativedelta(months=count) if unit == 2 else relativedelta(days=count * (7 if unit == 1 else 1))
    _add(scan, match.span(), [scan.today + step], "relative")
    # "In 3 days" holds a number too.
    return False


def _read_ago(scan: Scan, match: re.Match[str]) -> bool:
    return _read_ahead(scan, match, -1)
