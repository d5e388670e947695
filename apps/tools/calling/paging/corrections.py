"""Checks an editor's corrections to a command's paging."""

from django.conf import settings
from msgspec.structs import replace

from apps.core.errors import Refused
from apps.tools.calling.paging.parameters import can_be_followed, find_controls
from apps.tools.calling.paging.signs import read_path
from apps.tools.calling.result_paths import check_result_path
from apps.tools.specs import Command, Paging


def check_paging(command: Command, paging: Paging) -> None:
    if paging.style == "off":
        return
    if missing := list_missing_parameters(command, paging):
        raise _refuse(f"Paging names {missing[0][:64]}, which is not one of the command's parameters.")
    if paging.parameter and paging.style == "auto":
        raise _refuse(f"Say what {paging.parameter} takes: set the style of paging to page, offset or cursor.")
    if paging.parameter and paging.parameter == paging.size:
        raise _refuse("One parameter cannot be both a page's position and its size.")
    is_counted = paging.style in ("page", "offset", "cursor")
    if is_counted and can_be_followed(command) and not getattr(find_controls(command), paging.style):
        raise _refuse(f"Name the parameter that takes the {paging.style}.")
    if paging.rows and read_path(paging.rows) is None:
        raise _refuse("Give the way to the rows as plain names, such as body.data.orders.")
    for expression in filter(None, (paging.next, paging.total)):
        if "body" not in expression and "headers" not in expression:
            raise _refuse(f"Start {expression[:64]} with body or headers, as in body.meta.next.")
        try:
            check_result_path(expression)
        except Refused as refusal:
            raise _refuse(refusal.message) from None
    if paging.first not in (None, 0, 1):
        raise _refuse("The first page or row is number 0 or 1.")
    if paging.max_pages is not None and paging.max_pages < 1:
        raise _refuse(f"The most pages must be 1 or more. The operator allows {settings.MAX_LIST_PAGES}.")


def list_missing_parameters(command: Command, paging: Paging) -> list[str]:
    properties = command.parameters.get("properties", ())
    return [name for name in (paging.parameter, paging.size) if name and name not in properties]


def fits(command: Command, paging: Paging) -> bool:
    try:
        check_paging(replace(command, paging=paging), paging)
    except Refused:
        return False
    return True


def _refuse(message: str) -> Refused:
    return Refused("invalid", message, field="paging")
