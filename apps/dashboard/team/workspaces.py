from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.dashboard.access import MemberRequest, SignedInRequest, workspace_view
from apps.dashboard.accounts.views import ask_to_confirm
from apps.dashboard.refusals import refusals_on
from apps.dashboard.team.forms import DeleteWorkspaceForm, WorkspaceForm
from apps.tenants.models import Role, Workspace
from apps.tenants.workspaces import create_workspace, delete_workspace, retitle_workspace


@login_required
def create(request: SignedInRequest) -> HttpResponse:
    if page := ask_to_confirm(request):
        return page
    form = WorkspaceForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect("dashboard:home", create_workspace(owner=request.user, **form.cleaned_data).name)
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
