from typing import Literal

import msgspec

Kind = Literal["number", "date", "time", "email", "phone", "link", "code"]
# How much a wording says. "March 3rd" is "yearless", "the 3rd" a "day", and "tomorrow" "relative".
Form = Literal["", "ordinal", "percent", "yearless", "day", "weekday", "relative"]
Plain = int | float | str


class Value(msgspec.Struct, frozen=True):
    kind: Kind
    # A number, "YYYY-MM-DD", "HH:MM", or the text as written.
    value: Plain
    text: str
    # Further readings of an ambiguous one.
    others: tuple[Plain, ...] = ()
    start: int = 0
    form: Form = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def readings(self) -> tuple[Plain, ...]:
        return (self.value, *self.others)
