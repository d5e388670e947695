"""Lists and exports conversations, of a workspace or of one agent."""

from typing import Any

from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render

from apps.agents.drafts.editing import find_agent
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.paging import paginate
from apps.dashboard.sessions.forms import SearchForm
from apps.sessions.reports.exports import export_csv, export_json_lines
from apps.sessions.reports.searching import find_sessions, find_some_sessions, summarise_sessions
from apps.tenants.audit import record_event
from apps.tenants.models import Workspace

FORMATS = {"csv": (export_csv, "text/csv"), "jsonl": (export_json_lines, "application/jsonl")}


@workspace_view()
def of_workspace(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "sessions/list.html", _search(request, request.GET.copy()))


@workspace_view()
def of_agent(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent, filters = find_agent(name), request.GET.copy()
    filters["agent"] = agent.name
    return render(request, "agents/sessions.html", {"agent": agent, **_search(request, filters)})


@workspace_view()
def export(request: MemberRequest, workspace: Workspace, extension: str) -> StreamingHttpResponse:
    form = SearchForm(request.GET)
    if not form.is_valid():
        field, errors = next(iter(form.errors.items()))
        raise Refused("invalid", f"{form[field].label}: {errors[0]}")
    write, media_type = FORMATS[extension]
    record_event("sessions.exported", actor=request.user, subject=workspace, format=extension)
    return StreamingHttpResponse(
        write(find_sessions(form.read_search())),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{workspace.name}-sessions.{extension}"'},
    )


def _search(request: MemberRequest, filters: QueryDict) -> dict[str, Any]:
    form = SearchForm(filters)
    context = {"form": form, "filters": filters, "is_filtered": any(map(request.GET.get, form.fields))}
    if not form.is_valid():
        return context
    sessions, searched_to = find_some_sessions(form.read_search())
    page = paginate(request, summarise_sessions(sessions), order_by="-created_at")
    return context | {"page": page, "searched_to": searched_to}
