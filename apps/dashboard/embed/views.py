"""An agent's Embed tab."""

from copy import copy
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.agents.deployments.environments import find_live_deployment
from apps.agents.drafts.editing import find_agent
from apps.agents.embeds.editing import (
    delete_embed,
    list_replaceable_secrets,
    load_served,
    rotate_signing_secret,
    save_embed,
    waive_requirements,
)
from apps.agents.embeds.places import sign_preview
from apps.agents.embeds.reach import find_needs
from apps.agents.models import Embed, Environment
from apps.agents.releases.publishing import publish_audience
from apps.agents.specs import AUDIENCES
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.deploying import deploy_or_explain
from apps.dashboard.agents.deployments import list_environments
from apps.dashboard.embed.forms import AppearanceForm, IdentityForm, PlacesForm
from apps.dashboard.embed.reach import list_reach
from apps.dashboard.refusals import refusals_on
from apps.tenants.models import Workspace


@never_cache
@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str, environment: str = "production") -> HttpResponse:
    agent = find_agent(name)
    embed = agent.embeds.filter(environment=environment).first()
    place = next(each for each in list_environments(agent) if each.environment == environment)
    deployment = place if place.release_id else None
    context: dict[str, Any] = {"agent": agent, "environment": environment, "environments": Environment.values[::-1]}
    if embed is None:
        if request.method == "POST":
            save_embed(embed=Embed(agent=agent, environment=environment), actor=request.user)
            return redirect(request.path)
        return render(request, "embed/none.html", context)

    posted = request.POST.get("form")
    data = {name: request.POST if name == posted else None for name in ("appearance", "places", "identity")}
    # Each on a copy, since a model form writes what was typed into its instance, valid or not.
    forms: dict[str, Any] = {
        "appearance": AppearanceForm(data["appearance"], instance=copy(embed)),
        "places": PlacesForm(data["places"], instance=copy(embed)),
        "identity": IdentityForm(data["identity"], embed, list_replaceable_secrets(place)),
    }
    if posted in forms and forms[posted].is_valid():
        with refusals_on(forms[posted]):
            save_embed(embed=copy(embed), actor=request.user, **forms[posted].cleaned_data)
            messages.success(request, "Saved. It applies at once.")
            return redirect(f"{request.path}#{posted}")
    if posted == "new_secret":
        # Shown in this response, since a redirect would have to store it somewhere on the way.
        context["signing_secret"] = rotate_signing_secret(embed=embed, actor=request.user)

    if deployment:
        context["reach"] = reach = list_reach(embed, deployment)
        context["shut_skills"] = [row.skill.name for row in reach if row.why_shut]
        if all(row.skill.audience == "server" for row in reach):
            context["closed_skills"] = [row.skill.name for row in reach]
        if mismatch := find_needs(embed, load_served(deployment)).mismatch:
            context["problem"] = mismatch[1]
    context["preview"] = sign_preview(embed, request.membership)
    context["site"] = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    return render(request, "embed/edit.html", context | {"embed": embed, "deployment": deployment, "forms": forms})


@workspace_view()
@require_POST
def set_audience(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    deployment = find_live_deployment(find_agent(name), environment)
    audience: Any = request.POST.get("audience")
    if audience not in AUDIENCES:
        raise Refused("invalid", "Choose who may use the skill.")
    if deployment.canary_release_id:
        message = f"This deploys a new release, which would end the canary in {environment}. Promote or stop it first."
        raise Refused("canary_running", message, status=409)
    skill = request.POST.get("skill", "")
    release = publish_audience(release=deployment.live_release, skill=skill, audience=audience, actor=request.user)
    gate = deploy_or_explain(request, release, environment)
    deployment.refresh_from_db(fields=["release"])
    if deployment.release_id == release.pk:
        messages.info(request, f"Open conversations go on. Those that may no longer use {skill} lose it at once.")
        return _go_back(workspace, name, environment, "#reach")
    messages.warning(
        request,
        f"Nothing has changed for visitors yet: release {release.number} has the new audience, and waits for its "
        "checks. To close a command at once, switch it off under Deployments.",
    )
    return gate


@workspace_view()
@require_POST
def waive(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    skill = request.POST.get("skill", "")
    waive_requirements(agent=find_agent(name), environment=environment, skill=skill, actor=request.user)
    messages.success(request, "The skill is open to its audience, with the widget's settings as they are.")
    return _go_back(workspace, name, environment, "#reach")


@workspace_view()
@require_POST
def retire_secret(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    embed = get_object_or_404(find_agent(name).embeds, environment=environment)
    save_embed(embed=embed, actor=request.user, previous_signing_secret="")
    messages.success(request, "The old signing secret no longer works.")
    return _go_back(workspace, name, environment, "#identity")


@workspace_view()
@require_POST
def remove(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    delete_embed(embed=get_object_or_404(find_agent(name).embeds, environment=environment), actor=request.user)
    messages.success(request, "The widget is removed. Its key and its link no longer work.")
    return _go_back(workspace, name, environment)


def _go_back(workspace: Workspace, name: str, environment: str, anchor: str = "") -> HttpResponse:
    return redirect(reverse("dashboard:agent_embed", args=[workspace.name, name, environment]) + anchor)
