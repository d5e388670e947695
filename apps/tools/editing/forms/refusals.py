from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from apps.core.errors import Refused
from apps.tools.models import Tool


def add_message(form: forms.BaseForm, field: str, message: str) -> None:
    """Unlike `add_error`, this leaves the field's cleaned value for the checks that are still to come."""
    field = field if field in form.fields else NON_FIELD_ERRORS
    form.errors.setdefault(field, form.error_class()).append(message)


def show_refusal(form: Any, tool: Tool, refusal: Refused, field: str) -> None:
    add_message(form, field, refusal.message)
    if refusal.code == "edit_conflict":
        # The person has now been told, so their next Save goes through.
        form.data = form.data.copy()
        form.data["revision"] = Tool.objects.filter(pk=tool.pk).values_list("revision", flat=True).first()
