from typing import Any


class Refused(Exception):
    """A request that Callboard will not or cannot carry out, in words that say what to do about it.

    `code` is stable, for programs. `field` names the input at fault, so that a form can show the message
    beside it. `status` is what the HTTP API answers.
    """

    def __init__(self, code: str, message: str, *, field: str = "", status: int = 400, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.field = field
        self.status = status
        self.details = details
