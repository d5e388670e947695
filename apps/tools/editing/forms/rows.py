from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

from django import forms

F = TypeVar("F", bound=forms.BaseForm)


class Rows(Generic[F]):
    """Forms that a person adds and removes anywhere in a list, which a formset's numbering does not allow.

    Each row posts its own prefix under `name`, so the rows arrive in the order that they stand in.
    """

    name: ClassVar[str]
    form_class: type[F]

    def __init__(self, data: Any, initial: dict[str, dict[str, Any]], **options: Any) -> None:
        """`initial` holds the values that each row starts with, by its prefix."""
        self.options = {"use_required_attribute": False, **options}
        prefixes = initial if data is None else dict.fromkeys(filter(None, data.getlist(self.name)))
        self.forms = [self.form_class(data, prefix=p, initial=initial.get(p), **self.options) for p in prefixes]

    def __iter__(self) -> Iterator[F]:
        return iter(self.forms)

    def make_blank(self, **initial: Any) -> F:
        """The row that the browser copies, with a new prefix, to add one."""
        return self.form_class(prefix="__row__", initial=initial, **self.options)

    def is_valid(self) -> bool:
        return not [form for form in self.forms if not form.is_valid()]
