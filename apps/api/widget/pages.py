"""The widget's script, and the page behind a shareable link."""

import json
from functools import cache

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import conditional_page, require_safe

from apps.agents.embeds.editing import find_embed
from apps.core.errors import Refused

# They share one scope, in this order.
PARTS = ("elements", "markdown", "events", "visit", "turn", "panel", "news", "chat", "start")


@require_safe
@cache_control(public=True, max_age=300)
@gzip_page
@conditional_page
def script(request: HttpRequest) -> HttpResponse:
    headers = {"Cross-Origin-Resource-Policy": "cross-origin"}
    return HttpResponse(_join_parts(), content_type="text/javascript; charset=utf-8", headers=headers)


@require_safe
def shared_page(request: HttpRequest, key: str) -> HttpResponse:
    try:
        embed = find_embed(key)
    except Refused:
        raise Http404 from None
    if not embed.has_link:
        raise Http404
    return render(request, "widget/page.html", {"embed": embed})


@cache
def _join_parts() -> str:
    """The styles travel inside the script, so that a site's content security policy need not allow them."""
    folder = settings.BASE_DIR / "static" / "widget"
    styles = json.dumps((folder / "styles.css").read_text("utf-8"))
    parts = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in PARTS)
    return f'(() => {{\n"use strict";\nconst STYLES = {styles};\n{parts}}})();\n'
