"""What is timed: every route that reads, the changes that people make most, and the commands that take a workspace."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from django.contrib import admin
from django.core.management import call_command
from django.test import Client

from apps.tenants.models import User
from tests.admin.pages import url_of
from tests.safety.routes import OPERATIONS, PAGES, list_routes
from tests.safety.walking import fill
from tests.support.members import client_for

# Gives False where there is nothing to time, as for a route that takes only POST.
Job = Callable[[], bool]

SEARCHES = ("text=nowhere", "command=nothing", "outcome=turn_failed", "release=2")
ADMIN_FILTERS = ("chat/turn/?status__exact=failed", "chat/call/?status__exact=unknown")
API_CHANGES = ("session-list", "turn-list", "agent-list", "skill-list", "tool-list", "openai_completions", "mcp")


def list_jobs(workspace: Any, folder: Path) -> Iterator[tuple[str, Job]]:
    yield from _list_routes(workspace)
    yield from _list_admin_pages()
    name, agent, file = workspace.name, f"{workspace.name}/{workspace.rows['agents'].name}", folder / "workspace.yaml"
    with file.open("w") as exported:
        call_command("export", name, stdout=exported)
    os.environ |= dict.fromkeys(re.findall(r"env: (\w+)", file.read_text()), "a value")
    for command in (("export", name), ("apply", file), ("key", "create", name), ("chat", agent, "Hi")):
        yield f"command {command[0]}", partial(_run, *command)


def _list_routes(workspace: Any) -> Iterator[tuple[str, Job]]:
    owner = client_for(workspace.users["owner"])
    keyed = Client(headers={"Authorization": f"Bearer {workspace.keys['owner']}"})
    pages = {f"dashboard:{name}" for names in PAGES.values() for name in names.split()}
    for route in list_routes():
        if route.name in pages:
            query = fill(route.get_body("GET"), workspace.rows)
            yield f"page {route.short_name}", partial(_ask, owner.get, fill(route.path_template, workspace.rows), query)
        elif route.short_name in OPERATIONS:
            path = fill(route.path_template, workspace.rows)
            yield f"API GET {route.short_name}", partial(_ask, keyed.get, path)
            if route.short_name in API_CHANGES:
                body = fill(route.get_body("POST"), workspace.rows)
                yield f"API POST {route.short_name}", partial(_ask, keyed.post, path, body, "application/json")
    for search in SEARCHES:
        yield f"page sessions?{search}", partial(_ask, owner.get, f"/w/{workspace.name}/sessions/?{search}")
    widget = Client(headers={"Origin": "http://testserver"})
    for action in ("open", "start", "history", "send"):
        body = {"conversation": workspace.rows["conversation"]} | ({"message": "Hi"} if action == "send" else {})
        path = f"/widget/{workspace.rows['widget'].key}/{action}/"
        yield f"widget {action}", partial(_ask, widget.post, path, body, "application/json")


def _list_admin_pages() -> Iterator[tuple[str, Job]]:
    user, _ = User.objects.get_or_create(email="operator@example.com", is_staff=True, is_superuser=True)
    ask = partial(_ask, client_for(user).get)
    yield "admin overview", partial(ask, "/admin/")
    for model in admin.site._registry:
        yield f"admin {model._meta.model_name} list", partial(ask, url_of(model, "changelist"))
        if row := model._base_manager.order_by("pk").first():
            yield f"admin {model._meta.model_name}", partial(ask, url_of(row))
    for path in ADMIN_FILTERS:
        yield f"admin {path}", partial(ask, f"/admin/{path}")


def _ask(send: Callable[..., Any], *request: Any) -> bool:
    response = send(*request)
    response.getvalue()
    if response.status_code >= 400 and response.status_code != 405:
        print(f"Not timed: {request[0]} gave {response.status_code}.")
    return response.status_code < 400


def _run(*command: Any) -> bool:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        call_command(*command)
    return True
