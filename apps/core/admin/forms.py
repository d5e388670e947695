"""Fits the forms that admin shares with the dashboard into admin's pages."""

from typing import Any

from django import forms
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core.exceptions import NON_FIELD_ERRORS
from unfold import widgets
from unfold.forms import PaginationInlineFormSet

from apps.core.errors import Refused


class Dressed(forms.BaseForm):
    """Gives Unfold's look to the fields that a form declares itself."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        dress(self)


def dress(form: forms.BaseForm) -> None:
    for field in form.fields.values():
        widget = field.widget
        if type(widget) is forms.Select:
            field.widget = widgets.UnfoldAdminSelectWidget(choices=widget.choices)
        elif type(widget) is forms.CheckboxInput:
            field.widget = widgets.UnfoldBooleanSwitchWidget()
        elif isinstance(widget, RelatedFieldWidgetWrapper):
            # Its links would add, change or delete the chosen row in a window of their own.
            field.widget = widget.widget
        elif isinstance(widget, forms.Textarea):
            widget.attrs.setdefault("class", " ".join(widgets.TEXTAREA_CLASSES))
        elif isinstance(widget, forms.widgets.Input):
            widget.attrs.setdefault("class", " ".join(widgets.INPUT_CLASSES))


def show_refusal(form: forms.BaseForm, refusal: Refused) -> None:
    is_beside_field = refusal.field in form.fields and not form[refusal.field].is_hidden
    form.add_error(refusal.field if is_beside_field else NON_FIELD_ERRORS, refusal.message)


def ask_for_secrets_again(form: forms.BaseForm) -> None:
    """A form that comes back has its secret fields empty, and saving it so would keep the old values unnoticed."""
    for field in form:
        if isinstance(field.field.widget, forms.PasswordInput) and field.data and not field.errors:
            form.add_error(field.name, "Enter it again: a secret is never sent back to the browser.")


class PostedRows(PaginationInlineFormSet):
    """Takes a row that someone else has since removed as a new one. Django would fail it on its hidden id, for good."""

    def add_fields(self, form: forms.ModelForm, index: int | None) -> None:
        super().add_fields(form, index)
        form.fields["id"] = forms.IntegerField(initial=form.instance.pk, required=False, widget=forms.HiddenInput)

    @property
    def kept_forms(self) -> list[Any]:
        filled = [form for form in self.forms if form in self.initial_forms or form.has_changed()]
        return [form for form in filled if form not in self.deleted_forms]
