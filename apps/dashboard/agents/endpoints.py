"""An environment's own endpoint URLs and secret values."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.agents.deployments.forms import EndpointsForm
from apps.agents.drafts.editing import find_agent
from apps.agents.models import DeploymentSecret
from apps.checks.live.secrets import delete_deployment_secret
from apps.checks.live.uses import list_uses, name_uses
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.deployments import list_environments
from apps.dashboard.refusals import refusals_on
from apps.tenants.models import Workspace


@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    agent = find_agent(name)
    deployment = next(each for each in list_environments(agent) if each.environment == environment)
    form = EndpointsForm(request.POST or None, deployment, request.user)
    if form.is_valid():
        with refusals_on(form):
            form.save()
            messages.success(request, f"Saved. Calls from {environment} use these at once.")
            return redirect(request.path)
    uses = name_uses(use for use in list_uses(agent) if use.deployment == deployment)
    context = {"agent": agent, "environment": environment, "form": form, "uses": uses}
    return render(request, "agents/endpoints.html", context)


@workspace_view()
@require_POST
def remove_secret(
    request: MemberRequest, workspace: Workspace, name: str, environment: str, secret: str
) -> HttpResponse:
    secrets = DeploymentSecret.objects.filter(deployment__agent=find_agent(name), deployment__environment=environment)
    delete_deployment_secret(secret=get_object_or_404(secrets, name=secret), actor=request.user)
    messages.success(request, f"{environment.capitalize()} uses the workspace's {secret} again.")
    return redirect("dashboard:agent_endpoints", workspace.name, name, environment)
