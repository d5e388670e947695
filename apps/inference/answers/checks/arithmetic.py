"""Numbers that follow from known ones.

Almost any number is some sum of others, so each operation takes only the operands that the sentence is about.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import combinations, product

from apps.inference.answers.checks.counts import COUNTED_ROWS, list_tables, select_rows
from apps.inference.answers.checks.cues import Cue
from apps.inference.answers.checks.evidence import Evidence, Record, list_cells, to_number
from apps.inference.answers.checks.fields import find_roles
from apps.inference.answers.checks.numbers import Measure
from apps.inference.answers.checks.statements import CURRENCY_WORD, Figure, Statement, is_plural
from apps.inference.values.known import Source

OPERANDS = 24
GROUPS = 100
# A unit in the answer, the unit of a known number, and how many of the second make one of the first.
UNITS = (
    ("hour|hr|hora|heure|stunde|or[ae]$|uur", "min|duration", 60),
    ("hour|hr|hora|heure|stunde|or[ae]$|uur", "sec", 3600),
    ("min", "sec|duration", 60),
    ("min", "hour", 1 / 60),
    ("hour|hr", "day", 1 / 24),
    ("day", "hour", 24),
    ("day", "week", 1 / 7),
    ("week|seman|semain|woche|settiman", "day", 7),
    ("month|mes|mois|monat", "day", 30),
    ("year", "month", 12),
    ("month", "year", 1 / 12),
    ("kg|kilo", "gram|weight", 1000),
    ("km|kilo", "met[er]|distance", 1000),
    ("km|kilo", "mile", 0.621371),
    ("mile|mph", "km|kilo|kph", 1.609344),
    *(
        (unit, "byte|size", base**power)
        for power, unit in enumerate(("ki?b", "mi?b", "gi?b"), 1)
        for base in (1000, 1024)
    ),
)


def is_derived(measure: Measure, subject: list[Record], earlier: list[Statement]) -> bool:
    figure, evidence = measure.figure, measure.evidence
    if any(map(figure.is_rounding_of, _convert(figure, evidence))):
        return True
    if figure.is_in("days") and not measure.wishes and figure.numbers[0] in _count_days(figure, evidence):
        return True
    stated = [
        each
        for statement in (*earlier, figure.statement)
        for each in statement.figures
        if each.kind == "number" and each is not figure and not each.value.form
    ][-OPERANDS:]
    is_amount = (
        figure.is_money or "money" in find_roles(figure.label) or bool(figure.numbers[0] % 1 and not measure.fields)
    )
    if is_amount and figure.value.form != "percent":
        results = _work_out_amounts(figure, evidence, subject, stated)
        return any(figure.is_rounding_of(each) or figure.is_rounding_of(each / 100, 2) for each in results)
    return any(map(figure.is_rounding_of, _work_out_others(measure, subject, stated)))


def _convert(figure: Figure, evidence: Evidence) -> Iterator[float]:
    """Known numbers in the figure's unit."""
    unit = figure.units[0] if figure.units else ""
    factors = [(known, factor) for name, known, factor in UNITS if re.match(name, unit)]
    scale = re.match(r" ?(?:°|degrees? )([cf])", figure.after)
    for source in evidence.sources["number"] if factors or scale else ():
        number, name = to_number(source.value) or 0, f"{source.field} {source.unit}".lower()
        if scale and "temp" in name:
            yield number * 1.8 + 32 if scale[1] == "f" else (number - 32) / 1.8
        for known, factor in factors:
            if re.search(known, name):
                yield number / factor
                # "1 hour 30 minutes"
                yield from (number // 60,) if factor == 60 and re.match(r" ?\w+,? (?:and )?\d", figure.after) else ()
        if (
            unit.startswith("min")
            and re.search("min|duration", name)
            and re.search(r"\d ?h\w*,? (?:and )?\Z", figure.before)
        ):
            yield number % 60


def _count_days(figure: Figure, evidence: Evidence) -> set[int]:
    """Between the dates of one call or message, or from today to one."""
    today, groups = evidence.conversation.now.date(), defaultdict(set)
    for source in evidence.sources["date"][: OPERANDS * 4]:
        if source.is_likeliest:
            groups[id(source.record) if source.records else source.origin].add(date.fromisoformat(source.value))
    spans = {abs((one - other).days) for days in groups.values() for one, other in combinations(days, 2)}
    is_from_today = any(
        each.kind == "date" and each.value.start < figure.value.start < each.value.end
        for each in figure.statement.figures
    )
    if is_from_today or figure.statement.has("difference") or figure.statement.language != "en":
        spans |= {abs((day - today).days) for days in groups.values() for day in days}
    return spans


def _work_out_amounts(
    figure: Figure, evidence: Evidence, subject: list[Record], stated: list[Figure]
) -> Iterator[float]:
    ids = {id(row) for row in subject}
    sources = [each for each in evidence.sources["number"] if _is_amount(each)]
    own = [each for each in sources if any(id(record) in ids for record in each.records)]
    recent = [each for each in sources if each.origin == "instructions" or (each.origin != "result" and each.age <= 2)]
    alike = [each.numbers[0] for each in stated if each.is_money or each.numbers[0] % 1]
    prices = alike + _list_numbers(own or [each for each in sources if each.origin == "result"])[: OPERANDS // 2]
    operands, counts = (prices + _list_numbers(recent))[:OPERANDS], _list_counts(evidence, stated, ids)
    totals = [price * count for price, count in product(prices, counts)]
    yield from totals
    if re.search(r"each|per\b|apiece", figure.after):
        yield from (price / count for price, count in product(alike + _list_numbers(own), counts))
    shares = [each.value / 100 for each in evidence.sources["number"] if each.form == "percent" and each.is_likeliest]
    yield from (price * part for share in shares[:4] for price in operands for part in (share, 1 - share, 1 + share))
    if has_sum := _is_meant("sum", figure, evidence):
        yield from (price * a * b for price in prices for a, b in combinations(counts, 2))
        yield from (total + other for total in totals[:OPERANDS] for other in alike)
        yield from map(sum, combinations(operands, 2))
        yield from (sum(alike[start:]) for start in range(len(alike)))
    yield from _add_columns(
        figure, evidence, subject, lambda name: find_roles(name) in ({"money"}, {"money", "count"}, set())
    )
    if has_difference := _is_meant("difference", figure, evidence):
        yield from (a - b for a, b in combinations(operands, 2))
    # With its cents, an amount is too exact to be a sum by chance.
    if (has_sum or has_difference) and (number := figure.numbers[0]) % 1:
        known = {round(each, 2) for each in _list_numbers(sources)[: OPERANDS * 4]}
        yield from (number for each in known if {round(each + number, 2), round(number - each, 2)} & known)


def _work_out_others(measure: Measure, subject: list[Record], stated: list[Figure]) -> Iterator[float]:
    figure, evidence = measure.figure, measure.evidence
    if figure.value.form == "percent":
        for a, b in combinations((each.numbers[0] for each in stated if each.numbers[0]), 2):
            yield from (100 * a / b, 100 * b / a) if "of" in figure.statement.folded.split() else ()
            yield from (100 * (a - b) / a, 100 * (a - b) / b) if figure.statement.has("difference") else ()
        return
    ids = {id(row) for row in subject}
    known = [each for each in evidence.sources["number"] if measure.is_same_thing(each) or not measure.is_english]
    known = [each for each in known if not (ids and each.records) or any(id(record) in ids for record in each.records)]
    alike = [
        each.numbers[0]
        for each in stated
        if not each.is_money and (not figure.units or each.units[:1] in ((), figure.units[:1]))
    ]
    asked = [each.numbers[0] for each in evidence.question.figures if each.kind == "number" and not each.is_money]
    operands = [*alike, *asked, *_list_numbers(each for each in known if "id" not in find_roles(each.field))][
        : OPERANDS // 2
    ]
    if _is_meant("sum", figure, evidence):
        yield from map(sum, combinations(operands, 2))
        yield from (sum(alike[start:]) for start in range(len(alike) - 1))
    if _is_meant("difference", figure, evidence):
        yield from (a - b for a, b in combinations(operands, 2) if a != b)
    yield from _add_columns(
        figure,
        evidence,
        subject,
        lambda name: name in measure.fields if measure.fields else find_roles(name) == {"count"},
    )


def _is_meant(cue: Cue, figure: Figure, evidence: Evidence) -> bool:
    return figure.statement.has(cue) or evidence.question.has(cue)


def _is_amount(source: Source) -> bool:
    roles = find_roles(source.field)
    if source.form or not source.is_likeliest or roles & {"id", "place", "name", "rating"}:
        return False
    is_counted = "count" in roles or (is_plural(source.unit) and not re.match(CURRENCY_WORD, source.unit))
    return "money" in roles or source.label == "$" or not (is_counted or (to_number(source.value) or 0) < 10)


def _list_numbers(sources: Iterable[Source]) -> list[float]:
    return [number for source in sources if (number := to_number(source.value)) is not None]


def _list_counts(evidence: Evidence, stated: list[Figure], ids: set[int]) -> list[float]:
    """What a price may be multiplied by."""
    counts = [each.numbers[0] for each in stated if not each.is_money and not each.is_count]
    for source in evidence.sources["number"]:
        is_own = "count" in find_roles(source.field) and (not ids or any(id(each) in ids for each in source.records))
        if (source.origin in ("visitor", "argument") or is_own) and not source.form:
            counts.append(to_number(source.value) or 0)
    return [each for each in dict.fromkeys(counts) if 1 < each <= 1000 and each % 1 == 0][:8]


def _add_columns(
    figure: Figure, evidence: Evidence, subject: list[Record], takes: Callable[[str], bool]
) -> Iterator[float]:
    """Sums and means: of the rows named, of like calls' results, of a whole list, and of a group in one."""
    is_mean = _is_meant("mean", figure, evidence)
    is_sum = _is_meant("sum", figure, evidence) or figure.is_count or "how m" in evidence.question.folded
    if not (is_mean or is_sum):
        return
    results: dict[str, list[Record]] = defaultdict(list)
    for _, step in evidence.steps:
        results[step.name] += [step.value] if isinstance(step.value, dict) else []
    groups = [subject, *results.values()]
    for table in list_tables(evidence, subject):
        if not table.is_partial or figure.statement.has("hedge"):
            groups += [table.rows[:COUNTED_ROWS], *select_rows(table, figure.statement, evidence, but=figure)]
    for rows in (each for each in groups[:GROUPS] if len(each) > 1):
        columns: dict[tuple[str, str], list[float]] = defaultdict(list)
        for row in rows:
            cells = {name: number for name, cell in list_cells(row) if (number := to_number(cell)) is not None}
            for name in filter(takes, cells):
                columns[name, ""].append(cells[name])
                for other in (each for each in cells if each != name and find_roles(each) == {"count"}):
                    columns[name, other].append(cells[name] * cells[other])
        for column in columns.values():
            yield from [math.fsum(column)] * is_sum + [math.fsum(column) / len(column)] * is_mean
