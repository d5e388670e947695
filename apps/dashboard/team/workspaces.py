from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.dashboard.access import MemberRequest, SignedInRequest, workspace_view
from apps.dashboard.accounts.adapters import is_at_server
from apps.dashboard.accounts.views import ask_to_confirm
from apps.dashboard.refusals import refusals_on
from apps.dashboard.team.forms import DeleteWorkspaceForm, WorkspaceForm
from apps.tenants.models import Role, Workspace
from apps.tenants.workspaces import create_workspace, delete_workspace, retitle_workspace

UNTRUSTED = (
    "This workspace starts untrusted, whatever your others are: it has small quotas, and its tools reach no private "
    "address. To change that, ask the operator to mark it as trusted."
)


@login_required
def create(request: SignedInRequest) -> HttpResponse:
    if page := ask_to_confirm(request):
        return page
    form = WorkspaceForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            workspace = create_workspace(
                owner=request.user, is_from_afar=not is_at_server(request), **form.cleaned_data
            )
            if not workspace.is_trusted:
                messages.info(request, UNTRUSTED)
            return redirect("dashboard:home", workspace.name)
    return render(request, "team/new_workspace.html", {"form": form})


@workspace_view(Role.OWNER)
def edit(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    form = WorkspaceForm(request.POST or None, initial={"title": str(workspace)})
    if form.is_valid():
        retitle_workspace(workspace=workspace, actor=request.user, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("dashboard:workspace_settings", workspace.name)
    return render(request, "team/settings.html", {"form": form})


@workspace_view(Role.OWNER)
def delete(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    form = DeleteWorkspaceForm(request.POST or None, workspace=workspace)
    if form.is_valid():
        with refusals_on(form):
            delete_workspace(workspace=workspace, actor=request.user)
            messages.success(request, f"Deleted {workspace}.")
            return redirect("dashboard:start")
    return render(request, "team/delete_workspace.html", {"form": form})
