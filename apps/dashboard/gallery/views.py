from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render
from heroicons import IconDoesNotExist
from heroicons.templatetags.heroicons import heroicon_outline

from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.gallery.forms import IntegrationForm, ScriptForm, ServerForm, SystemForm
from apps.dashboard.tools.editing import (
    find_tool,
    leave_saved,
    refusals_shown,
    render_tool,
    save_built,
    warn_of_problems,
)
from apps.tenants.models import Role, Workspace
from apps.tools.importing.mcp_servers import import_server
from apps.tools.kinds.gptscript import GptScriptKind
from apps.tools.kinds.integration.catalogue import list_providers
from apps.tools.kinds.mcp import McpKind
from apps.tools.models import Tool
from apps.tools.specs import Problem


@workspace_view(Role.EDITOR)
def show_gallery(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    providers = [(name, provider, _find_icon(provider.icon)) for name, provider in list_providers().items()]
    return render(request, "gallery/gallery.html", {"providers": providers})


@workspace_view(Role.EDITOR)
def add_integration(request: MemberRequest, workspace: Workspace, provider: str) -> HttpResponse:
    if (found := list_providers().get(provider)) is None:
        raise Http404
    form = IntegrationForm(request.POST or None, tool=Tool(workspace=workspace), provider_name=provider, provider=found)
    return _save_or_show(request, form, "gallery/integration.html")


@workspace_view(Role.EDITOR)
def add_system_tool(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    form = SystemForm(request.POST or None, tool=Tool(workspace=workspace))
    return _save_or_show(request, form, "gallery/system.html")


@workspace_view()
def edit_script(request: MemberRequest, workspace: Workspace, name: str = "") -> HttpResponse:
    form = ScriptForm(request.POST or None, request.FILES or None, tool=_find(workspace, name, GptScriptKind.name))
    return _save_or_show(request, form, "gallery/script.html")


@workspace_view()
def edit_server(request: MemberRequest, workspace: Workspace, name: str = "") -> HttpResponse:
    form = ServerForm(request.POST or None, tool=_find(workspace, name, McpKind.name))
    if form.is_valid():
        with refusals_shown(form):
            built = form.build()
            problems = import_server(
                tool=find_tool(workspace, name),
                spec=built.tool,
                actor=request.user,
                revision=form.cleaned_data["revision"],
                secret_values=built.secret_values,
            )
            return _leave(request, built.tool.name, problems)
    return render_tool(request, "gallery/server.html", form.tool, {"form": form})


def _find_icon(name: str) -> str:
    """A misspelt icon in an operator's file must not take the gallery down."""
    try:
        heroicon_outline(name)
    except IconDoesNotExist:
        return "puzzle-piece"
    return name


def _find(workspace: Workspace, name: str, kind: str) -> Tool:
    tool = find_tool(workspace, name)
    if name and tool.kind != kind:
        raise Http404
    return tool


def _save_or_show(request: MemberRequest, form: Any, template: str) -> HttpResponse:
    if form.is_valid():
        with refusals_shown(form):
            built = form.build()
            save_built(request, form, built, source=built.source)
            return _leave(request, built.tool.name, built.problems)
    return render_tool(request, template, form.tool, {"form": form})


def _leave(request: MemberRequest, name: str, problems: Sequence[Problem]) -> HttpResponse:
    warn_of_problems(request, problems)
    return leave_saved(request, name, "dashboard:tool", name)
