"""Sends a release to an environment, and shows the way forward when its checks hold it back."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from apps.agents.drafts.editing import find_agent
from apps.agents.models import AgentRelease, Environment
from apps.checks.gate import GATE_REFUSALS, deploy_release, gate_status, start_canary
from apps.checks.runs import list_runs, queue_run
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.tenants.models import Role, Workspace


class DeployForm(forms.Form):
    release = forms.IntegerField()
    environment = forms.ChoiceField(choices=Environment.choices)
    percent = forms.IntegerField(required=False)


@workspace_view(Role.EDITOR)
def deploy(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    form = DeployForm(request.POST or request.GET)
    if not form.is_valid():
        raise Refused("invalid", "Choose a release and an environment, and for a canary a whole percentage.")
    release = agent.find_release(form.cleaned_data["release"])
    environment, percent = form.cleaned_data["environment"], form.cleaned_data["percent"]
    if "run_checks" in request.POST:
        queue_run(agent=agent, version=release.version, actor=request.user)
        return _go_to_gate(release, environment, percent)
    if request.method == "POST":
        return deploy_or_explain(request, release, environment, percent)
    run = list_runs(agent).filter(sha256=release.sha256).first()
    context = {"agent": agent, "form": form, "release": release, "status": gate_status(release), "run": run}
    return render(request, "agents/gate.html", context | {"environment": environment, "percent": percent})


def deploy_or_explain(
    request: MemberRequest, release: AgentRelease, environment: str, percent: int | None = None
) -> HttpResponse:
    """With `percent`, as a canary."""
    actor, override = request.user, "override" in request.POST
    try:
        if percent is None:
            deploy_release(release=release, environment=environment, actor=actor, override=override)
            messages.success(request, f"Release {release.number} is live in {environment}.")
        else:
            start_canary(release=release, environment=environment, percent=percent, actor=actor, override=override)
            messages.success(request, f"Release {release.number} gets {percent}% of new sessions in {environment}.")
    except Refused as refusal:
        if refusal.code not in GATE_REFUSALS:
            raise
        return _go_to_gate(release, environment, percent)
    return redirect("dashboard:agent_deployments", release.workspace.name, release.agent.name)


def _go_to_gate(release: AgentRelease, environment: str, percent: int | None) -> HttpResponse:
    query = {"release": release.number, "environment": environment, "percent": "" if percent is None else percent}
    return redirect(reverse("dashboard:agent_deploy", args=[release.workspace.name, release.agent.name], query=query))
