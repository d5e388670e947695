from django.http import HttpRequest

from apps.core.errors import Refused


def read_number(request: HttpRequest, name: str) -> int:
    """A number that the page itself put in a button or hidden field."""
    value = request.POST.get(name, "")
    if not value.isdecimal() or len(value) > 9:
        raise Refused("invalid", f"The {name} is missing. Reload the page and try again.")
    return int(value)
