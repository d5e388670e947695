"""An environment's own endpoint URLs and secret values."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.agents.deployments.forms import EndpointsForm
from apps.agents.drafts.editing import find_agent
from apps.agents.models import DeploymentSecret
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.deployments import list_environments
from apps.dashboard.refusals import refusals_on
from apps.tenants.credentials.secrets import delete_secret
from apps.tenants.models import Workspace


@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    agent = find_agent(name)
    deployment = next(each for each in list_environments(agent) if each.environment == environment)
    form = EndpointsForm(request.POST or None, deployment)
    if form.is_valid():
        with refusals_on(form):
            form.save(request.user)
            messages.success(request, f"Saved. Calls from {environment} use these at once.")
            return redirect(request.path)
    return render(request, "agents/endpoints.html", {"agent": agent, "environment": environment, "form": form})


@workspace_view()
@require_POST
def remove_secret(
    request: MemberRequest, workspace: Workspace, name: str, environment: str, secret: str
) -> HttpResponse:
    secrets = DeploymentSecret.objects.filter(deployment__agent=find_agent(name), deployment__environment=environment)
    delete_secret(secret=get_object_or_404(secrets, name=secret), actor=request.user)
    messages.success(request, f"{environment.capitalize()} uses the workspace's {secret} again.")
    return redirect("dashboard:agent_endpoints", workspace.name, name, environment)
