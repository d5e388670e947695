from dataclasses import dataclass
from typing import Any, Literal

# "unknown": a write may or may not have happened, because no reply came.
Outcome = Literal["done", "failed", "unknown"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """What came of one call. It holds no secret value, so any part of it can be stored or shown to the team."""

    outcome: Outcome
    # The reply as JSON or text, after the command's JMESPath; None if it was empty.
    value: Any = None
    # Why the outcome is not "done", in words for the model and the team.
    error: str = ""
    method: str = ""
    url: str = ""
    request_headers: dict[str, str] | None = None
    request_body: str = ""
    status_code: int | None = None
    ms: int = 0

    @property
    def ok(self) -> bool:
        return self.outcome == "done"
