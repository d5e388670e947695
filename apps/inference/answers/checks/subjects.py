"""Which records a sentence is about, so that one record's value cannot be stated of another."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from apps.inference.answers.checks.evidence import Evidence, Record, drop_inner_ids, list_cells
from apps.inference.answers.checks.fields import find_roles, is_named_by
from apps.inference.answers.checks.statements import Figure, Statement
from apps.inference.values.folding import fold
from apps.inference.values.known import Source

LONGEST_NAME = 200
COMPARED_ROWS = 200
RECALLED_SENTENCES = 12
COMMON = {"there", "place", "street", "avenue", "road", "good", "great", "nice", "time", "they", "which"}


@dataclass(frozen=True, slots=True, eq=False)
class Mention:
    row: Record
    # The value by which the row is named, and where that stands in the sentence.
    source: Source
    start: int
    end: int

    def holds(self, source: Source, evidence: Evidence) -> bool:
        """Whether the value is in this row, or belongs to one around it."""
        if not source.records or source.origin != "result":
            return False
        row = evidence.find_row(source)
        return any(each is self.row for each in source.records) or any(each is row for each in self.source.records)


class Subjects:
    """Follows an answer from one sentence to the next."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.earlier: list[Statement] = []
        self._named: dict[Statement, list[Mention]] = {}
        self._found: dict[Statement, list[Mention]] = {}

    def find(self, statement: Statement) -> list[Mention]:
        if statement not in self._found:
            has_steps = bool(self.evidence.steps)
            self._found[statement] = (self.find_named(statement) or self._find_carried(statement)) if has_steps else []
        return self._found[statement]

    def find_named(self, statement: Statement) -> list[Mention]:
        """The rows whose names or ids it holds, in its order."""
        if statement not in self._named:
            self._named[statement] = self._find_named(statement)
        return self._named[statement]

    def _find_carried(self, statement: Statement) -> list[Mention]:
        """The row named last, if nothing since has turned away from it."""
        between = [statement]
        for earlier in self._list_earlier():
            if between[-1].has("shift"):
                return []
            if named := self.find_named(earlier) or self.find_described(earlier)[:1]:
                is_one = len({mention.start for mention in named}) == 1
                return named if is_one and not any(self.find_hinted(later, named) for later in between) else []
            between.append(earlier)
        only = [] if statement.has("shift") else self._find_only_result()
        return [] if self.find_hinted(statement, only) else only

    def _list_earlier(self) -> Iterator[Statement]:
        """What was said, from the latest back to the last call."""
        evidence = self.evidence
        yield from reversed(self.earlier[-RECALLED_SENTENCES:])
        yield evidence.question
        for exchange in () if evidence.conversation.current.steps else reversed(evidence.conversation.history[-3:]):
            yield evidence.read(exchange.answer)
            if exchange.steps:
                return
            yield evidence.read(exchange.message)

    def _find_only_result(self) -> list[Mention]:
        """The one record that this turn has read."""
        steps = self.evidence.conversation.current.steps
        value = steps[0].value if len(steps) == 1 else None
        row = value[0] if isinstance(value, list) and len(value) == 1 else value
        sources = (each for kind in self.evidence.sources.values() for each in kind if each.record is row)
        return [Mention(row, source, 0, 0) for source in islice(sources, 1)] if isinstance(row, dict) else []

    def find_described(self, statement: Statement) -> list[Mention]:
        """The rows that it tells from the others of their lists by another value, such as a time. Best first."""
        found = [
            Mention(self.evidence.find_row(source), source, figure.value.start, figure.value.end)
            for figure in statement.figures
            if not figure.is_count and (figure.kind != "number" or figure.is_money)
            for reading in figure.value.readings
            for source in self.evidence.known.find(reading)
            if source.origin == "result" and source.records and source.is_whole
        ]
        votes = Counter(row for row, _ in {(id(each.row), each.start) for each in found})
        best = max(votes.values(), default=0)
        return [each for each in found if votes[id(each.row)] == best > 1]

    def find_hinted(self, statement: Statement, subject: list[Mention]) -> list[Record]:
        """Rows beside the subject's that a word of the sentence points to, as part of a name does."""
        if not subject:
            return []
        own = {word for mention in subject for word in _list_words(mention.row)}
        words = {word for word in statement.words - own if len(word) > 3}
        commands, hinted = {mention.source.command for mention in subject}, []
        lists = [(each.step, each.rows) for each in self.evidence.tables]
        lists += [(step, [step.value]) for _, step in self.evidence.steps if isinstance(step.value, dict)]
        for step, rows in lists[:COMPARED_ROWS]:
            if step.name in commands and rows:
                # Any hotel may have "hotel" in its name.
                kind = f"{step.name} {' '.join(rows[0])[:300]}"
                telling = {word for word in words - COMMON if not is_named_by(kind, word)}
                hinted += [row for row in rows[:COMPARED_ROWS] if telling and telling & _list_words(row)]
        return hinted

    def _find_named(self, statement: Statement) -> list[Mention]:
        names = [
            Mention(row, source, start, start + len(name))
            for name, row, source in self._names
            if (start := statement.find_phrase(name)) >= 0
        ]
        # "Park Hotel" is not meant by "Park Hotel Annex".
        spans = {(each.start, each.end) for each in names}
        names = [n for n in names if not any(s <= n.start and n.end <= e and e - s > n.end - n.start for s, e in spans)]
        ids = [
            Mention(self.evidence.find_row(source), source, figure.value.start, figure.value.end)
            for figure in statement.figures
            if not any(start <= figure.value.start < end for start, end in spans)
            for source in drop_inner_ids(self.evidence.known.find(figure.value.value))
            if self._is_id(figure, source)
        ]
        # Where each name comes with an id, the ids are values to check.
        tables = {self.evidence.find_table(each.row) for each in names} - {None}
        if len({each.start for each in ids}) <= len({each.start for each in names}):
            ids = [each for each in ids if self.evidence.find_table(each.row) not in tables]
        named = names + ids
        around = {id(each) for mention in named for each in mention.source.records if each is not mention.row}
        return sorted((each for each in named if id(each.row) not in around), key=lambda each: each.start)

    def _is_id(self, figure: Figure, source: Source) -> bool:
        if source.origin != "result" or not source.records or not source.is_whole:
            return False
        if figure.kind == "code":
            return True
        if figure.kind != "number" or figure.is_money or figure.is_spelled:
            return False
        is_introduced = (
            figure.before.endswith("#")
            or figure.label in ("id", "number")
            or is_named_by(f"{source.command} {source.field}", figure.label)
        )
        is_id = "id" in find_roles(source.field) or source.kind == "text"
        return is_id and (is_introduced or (figure.numbers[0] >= 100 and not figure.is_quantity))

    @cached_property
    def _names(self) -> list[tuple[str, Record, Source]]:
        evidence, names = self.evidence, []
        for source in evidence.sources["text"]:
            is_text = isinstance(source.value, str) and 3 <= len(source.value) <= LONGEST_NAME
            if is_text and source.origin == "result" and source.records and "name" in find_roles(source.field):
                row = evidence.find_row(source)
                if row is source.record or not evidence.find_table(row):
                    names.append((fold(source.value), source.records[0], source))
        return names


def _list_words(row: Record) -> set[str]:
    texts = (cell for _, cell in list_cells(row) if isinstance(cell, str) and len(cell) <= LONGEST_NAME)
    return set(re.findall(r"[^\W\d_]{4,}", fold(" ".join(texts))))
