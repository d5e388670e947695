from typing import Any

from django import template

from apps.sessions.models import Call
from apps.sessions.reports.transcripts import excerpt_result, write_curl

TONES = {
    "done": "success",
    "completed": "success",
    "failed": "danger",
    "unknown": "warning",
    "needs_confirmation": "warning",
    "needs_client_result": "warning",
    "needs_teammate": "warning",
    "declined": "neutral",
}

register = template.Library()
register.filter(excerpt_result)
register.filter(write_curl)


@register.filter
def tone(status: str) -> str:
    """The colour of a turn's or a call's status."""
    return TONES.get(status, "info")


@register.filter
def list_arguments(call: Call) -> list[tuple[str, Any, str]]:
    """Each argument's name and value, and the scope that fixed it, if one did."""
    return [(name, value, call.fixed_by.get(name, "")) for name, value in call.arguments.items()]
