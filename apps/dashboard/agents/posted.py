from django import forms
from django.http import HttpRequest

from apps.core.errors import Refused
from apps.tools.editing.forms.fields import RevisionField


class SeenForm(forms.Form):
    """Holds a deployment's revision when the page was made, so that an old page undoes nothing."""

    revision = RevisionField()


def read_number(request: HttpRequest, name: str) -> int:
    """A number that the page itself put in a button or hidden field."""
    value = request.POST.get(name, "")
    if not value.isdecimal() or len(value) > 9:
        raise Refused("invalid", f"The {name} is missing. Reload the page and try again.")
    return int(value)
