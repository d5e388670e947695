"""Whether a number is a count of rows."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from apps.core.concurrency.waiting import give_way
from apps.inference.answers.checks.evidence import Evidence, Record, Table, list_cells, to_number
from apps.inference.answers.checks.fields import find_roles, is_named_by
from apps.inference.answers.checks.statements import Figure, Statement
from apps.inference.values.folding import fold

COUNTED_TABLES = 60
COUNTED_ROWS = 10_000
COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq)


def find_counted(figure: Figure, evidence: Evidence, subject: list[Record]) -> list[Table]:
    """The lists in which it counts the rows, or some of them."""
    number, statement = figure.numbers[0], figure.statement
    found = []
    has_fresh = any(table.age == 0 for table in evidence.tables)
    for table in list_tables(evidence, subject):
        if (
            has_fresh
            and table.age
            and figure.is_count
            and statement.language == "en"
            and not any(is_named_by(table.step.name, unit) for unit in figure.units)
        ):
            continue
        is_selection = 0 < number <= table.length and figure.follows("hedge")
        if number == table.length or is_selection:
            found.append(table)
        elif number < table.length:
            groups = select_rows(table, statement, evidence, but=figure)
            if any(len(rows) == number for rows in groups) or number in _count_kinds(table, figure):
                found.append(table)
    return found


def is_total(figure: Figure, evidence: Evidence) -> bool:
    """What an API says that a list has in all, or has besides the rows read."""
    pages = (step.page for _, step in evidence.steps if step.page and step.page.total is not None)
    is_rest = figure.statement.has("difference")
    number = figure.numbers[0]
    return any(number == page.total or (is_rest and number + page.rows == page.total) for page in pages)


def select_rows(table: Table, statement: Statement, evidence: Evidence, but: Figure) -> Iterator[list[Record]]:
    """The groups of its rows that the sentence may mean: those that share a value, or pass a limit."""
    rows = table.rows[:COUNTED_ROWS]
    groups: dict[tuple[str, Any], list[Record]] = defaultdict(list)
    for row in rows:
        give_way()
        for name, cell in {*list_cells(row), *_list_tags(row)}:
            groups[name, cell].append(row)
    said, meant = (statement, evidence.question), []
    for (name, cell), group in groups.items():
        text = fold(cell).replace("_", " ") if isinstance(cell, str) and len(cell) > 1 and not cell.isdigit() else ""
        is_said = bool(text) and any(max(each.find_phrase(text), each.find_phrase(f"{text}s")) >= 0 for each in said)
        # "There are 7 events, such as Cher" does not count Cher's.
        is_said &= len(group) > 1 or not find_roles(name) & {"name", "place"} or text in evidence.question.folded
        meant += [group] * is_said
        # A state has many wordings, and an answer in another language translates any value.
        is_state = isinstance(cell, bool) or name.lower().endswith(("status", "state"))
        is_state &= (
            not isinstance(cell, bool) or statement.has("stock") or any(is_named_by(name, w) for w in statement.words)
        )
        if is_said or is_state or (text and statement.language != "en" and len(group) > 1):
            yield group
            if len(group) < len(rows) and (is_said or is_state) and statement.has("bound"):
                yield _without(rows, group)
    if len(meant) > 1:
        shared = set.intersection(*({id(row) for row in group} for group in meant))
        yield from filter(None, [[row for row in rows if id(row) in shared]])
    limits = [each for one in said for each in one.figures if each is not but and one.has("bound")]
    for limit in limits[:4]:
        yield from _compare(groups, limit)


def list_tables(evidence: Evidence, subject: list[Record]) -> list[Table]:
    """The lists inside a row count only when the sentence is about that row, or there are few."""
    inner = [table for table in evidence.tables if any(map(evidence.find_table, table.records))]
    ids, skipped = {id(row) for row in subject}, set(inner)
    own = [table for table in inner if any(id(each) in ids for each in table.records)]
    outer = [table for table in evidence.tables if table not in skipped]
    return (outer + (own or (inner if len(inner) <= 6 else [])))[:COUNTED_TABLES]


def _list_tags(row: Record) -> Iterator[tuple[str, Any]]:
    for name, cell in row.items():
        for item in cell[:20] if isinstance(cell, list) else ():
            tag = item.get("name") if isinstance(item, dict) else item
            if isinstance(tag, str):
                yield name, tag


def _without(rows: list[Record], group: list[Record]) -> list[Record]:
    ids = set(map(id, group))
    return [row for row in rows if id(row) not in ids]


def _compare(groups: dict[tuple[str, Any], list[Record]], limit: Figure) -> Iterator[list[Record]]:
    columns: dict[str, list[tuple[Any, list[Record]]]] = defaultdict(list)
    bound = limit.value.value
    for (name, cell), rows in groups.items():
        if isinstance(bound, str):
            if isinstance(cell, str) and cell[:2].isdigit() and cell[len(bound) - 3 :][:1] == bound[-3:][:1]:
                columns[name].append((cell[: len(bound)], rows))
        elif (number := to_number(cell)) is not None:
            is_meant = "money" in find_roles(name) or any(is_named_by(name, w) for w in (*limit.units, limit.label))
            if is_meant:
                columns[name].append((number / 100 if "cents" in name.lower() else number, rows))
    for column in columns.values():
        for compare in COMPARISONS:
            yield [row for cell, rows in column if compare(cell, bound) for row in rows]


def _count_kinds(table: Table, figure: Figure) -> set[int]:
    """As in "it comes in 3 colours"."""
    kinds = defaultdict(set)
    for row in table.rows[:COUNTED_ROWS]:
        for name, cell in list_cells(row):
            if to_number(cell) is None and any(is_named_by(name, unit) for unit in figure.units):
                kinds[name].add(cell)
    return set(map(len, kinds.values()))
