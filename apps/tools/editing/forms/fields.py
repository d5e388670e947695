from typing import Any

from django import forms


class TextField(forms.CharField):
    """Several lines of text. A browser sends line breaks as CRLF, which must not count as an edit."""

    def __init__(self, *, rows: int = 3, **kwargs: Any) -> None:
        super().__init__(**{"widget": forms.Textarea({"rows": rows}), **kwargs})

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class LinesField(TextField):
    """A list of texts, one a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(" ".join(item.splitlines()) for item in value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return self._split(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self._split(self.prepare_value(initial)) != self._split(data)

    def _split(self, text: str | None) -> list[str]:
        return [line.strip() for line in (text or "").splitlines() if line.strip()]


class SecretField(forms.CharField):
    """Write-only: no page holds its value, so the browser keeps what was typed when the form comes back."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(**{"widget": widget, "required": False, **kwargs})

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        self.widget.attrs["hx-preserve"] = form.is_bound
        return super().get_bound_field(form, field_name)


def keep_if_same(typed: str, stored: str) -> str:
    """A form field trims and rewraps text, and only a change to the words is an edit."""
    return stored if typed.split() == stored.split() else typed


class RevisionField(forms.IntegerField):
    """The draft's revision when the editor opened it."""

    def __init__(self) -> None:
        super().__init__(widget=forms.HiddenInput, required=False, min_value=1, max_value=2**31 - 1)


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.Field):
    widget = FilesInput
