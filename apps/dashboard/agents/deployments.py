"""What each environment runs, and what acts on it at once: rollback, ending a canary, and the off switch."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.agents.deployments.endpoints import list_deployed_skills
from apps.agents.deployments.environments import list_deployments, roll_back, stop_canary, switch_command
from apps.agents.drafts.editing import find_agent
from apps.agents.models import Agent, Deployment, Environment
from apps.checks.live.faults import list_faults, list_rollback_faults
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.posted import SeenForm, read_number
from apps.sessions.reports.statistics import COMPARED_SESSIONS, compare_canary
from apps.tenants.models import Workspace

OFFERED_RELEASES = 200
SWITCHES_SHOWN = 30


@workspace_view()
def index(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    context = {
        "agent": agent,
        "deployments": [
            (each, each.canary_release_id and compare_canary(each), list_faults(each), list_rollback_faults(each))
            for each in list_environments(agent)
        ],
        "releases": list(agent.releases.only("agent", "number", "note")[:OFFERED_RELEASES]),
        "compared_sessions": COMPARED_SESSIONS,
    }
    return render(request, "agents/deployments.html", context)


@workspace_view()
@require_POST
def go_back(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    agent, number = find_agent(name), read_number(request, "release")
    # A second rollback undoes the first, so a double click or an old page must not make one.
    if not agent.deployments.filter(environment=environment, previous_release__number=number).exists():
        raise Refused("stale", f"A rollback of {environment} no longer leads to release {number}.", status=409)
    roll_back(agent=agent, environment=environment, actor=request.user, revision=_read_revision(request))
    messages.success(request, f"Rolled {environment} back to release {number}.")
    return redirect("dashboard:agent_deployments", workspace.name, name)


@workspace_view()
@require_POST
def end_canary(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    stop_canary(agent=find_agent(name), environment=environment, actor=request.user, revision=_read_revision(request))
    messages.success(request, "Stopped the canary.")
    return redirect("dashboard:agent_deployments", workspace.name, name)


@workspace_view()
def switches(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    if request.method == "POST":
        skill, _, command = request.POST.get("switch", "").partition("/")
        switch_command(agent=agent, skill=skill, command=command, is_on="on" in request.POST, actor=request.user)
    skills = [skill for deployment in list_environments(agent) for skill in list_deployed_skills(deployment)]
    known = {f"{skill.name}/{command.name}" for skill in skills for command in skill.tool.commands}
    text = (request.POST or request.GET).get("q", "").strip().casefold()
    off = set(agent.switched_off)
    found = sorted((s for s in known | off if text in s.casefold()), key=lambda switch: (switch not in off, switch))
    context = {"agent": agent, "switches": found[:SWITCHES_SHOWN], "left_out": len(found[SWITCHES_SHOWN:])}
    return render(request, "agents/switches.html", context)


def list_environments(agent: Agent) -> list[Deployment]:
    """A deployment for each, unsaved if nothing has been set there yet."""
    saved = {deployment.environment: deployment for deployment in list_deployments(agent)}
    return [saved.get(name) or Deployment(agent=agent, environment=name) for name in Environment.values]


def _read_revision(request: MemberRequest) -> int | None:
    if not (form := SeenForm(request.GET)).is_valid():
        raise Refused("invalid", "The revision is not a number. Reload the page and try again.")
    return form.cleaned_data["revision"]
