"""How much of an API's list a result holds. Tools find it out, and the model is told."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Page:
    # How many were read.
    rows: int
    # Of the whole list, if it is known.
    total: int | None
    # The list has, or may have, rows that were not read. That is also so of its last page, read alone.
    has_more: bool
    # Why a read of the whole list ended early.
    reason: str = ""

    def __str__(self) -> str:
        rows = f"{self.rows} row{'s' * (self.rows != 1)}"
        if not self.has_more:
            return f"The whole list: {rows}."
        share = f"{rows}, and there may be more" if self.total is None else f"{rows} of {self.total}"
        return f"Only a part of the list: {share}. {self.reason}".rstrip()
