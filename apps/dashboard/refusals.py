"""How the dashboard shows a refusal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.defaults import server_error

from apps.core.database.outages import explain_outage, is_outage
from apps.core.errors import Refused

View = Callable[..., HttpResponseBase]


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Puts a refusal on the form, beside the field that it names, and goes on after the block."""
    try:
        yield
    except Refused as refusal:
        form.add_error(refusal.field if refusal.field in form.fields else None, refusal.message)


def shows_refusals(view: View) -> View:
    @wraps(view)
    def show(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except Refused as refusal:
            return render_refusal(request, refusal)

    return show


def render_refusal(request: HttpRequest, refusal: Refused) -> HttpResponse:
    if "HX-Request" in request.headers:
        # app.js shows it as a message, and leaves the page as it is.
        return HttpResponse(refusal.message, content_type="text/plain; charset=utf-8", status=refusal.status)
    came_from = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(came_from, request.get_host()):
        messages.error(request, refusal.message)
        return redirect(came_from)
    return render(request, "refused.html", {"refusal": refusal}, status=refusal.status)


def render_failure(request: HttpRequest) -> HttpResponse:
    """Django's handler for what no view caught. An outage is no bug, and is worth trying again after."""
    if not is_outage(error := sys.exception()):
        return server_error(request)
    refusal = explain_outage(error)
    headers = {"Retry-After": str(refusal.details["retry_after_seconds"])}
    if "HX-Request" in request.headers:
        return HttpResponse(refusal.message, "text/plain; charset=utf-8", refusal.status, headers=headers)
    # Without the request, whose user and workspace would have to be read from the database.
    return HttpResponse(render_to_string("refused.html", {"refusal": refusal}), status=refusal.status, headers=headers)
