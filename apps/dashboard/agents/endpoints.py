"""An environment's own endpoint URLs and secret values."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.agents.drafts import find_agent
from apps.agents.endpoints import list_deployed_skills, set_base_url, set_deployment_secret
from apps.agents.models import Deployment, DeploymentSecret
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.deployments import list_deployments
from apps.dashboard.refusals import refusals_on
from apps.tenants.audit import Actor
from apps.tenants.models import Workspace
from apps.tenants.secrets import delete_secret


class EndpointsForm(forms.Form):
    def __init__(self, data: QueryDict | None, deployment: Deployment) -> None:
        super().__init__(data)
        self.deployment = deployment
        self.secrets = {secret.name: secret for secret in deployment.secrets.all()} if deployment.pk else {}
        # Reversed, so that what is live has the last word over the draft.
        tools = [skill.tool for skill in reversed(list_deployed_skills(deployment))]
        defaults = dict.fromkeys(deployment.base_urls, "") | {t.name: t.base_url for t in tools if t.base_url}
        for skill, url in sorted(defaults.items()):
            self.fields[f"url-{skill}"] = forms.CharField(
                label=f"Endpoint URL for {skill}",
                required=False,
                max_length=2_000,
                initial=deployment.base_urls.get(skill, ""),
                widget=forms.TextInput({"placeholder": url}),
            )
        for name in sorted({name for tool in tools for name in tool.secret_names}):
            hint = "Saved. Type a new value to replace it." if name in self.secrets else "The workspace's value"
            self.fields[f"secret-{name}"] = forms.CharField(
                label=f"Secret {name}",
                required=False,
                widget=forms.PasswordInput({"placeholder": hint, "autocomplete": "new-password"}),
            )

    @transaction.atomic
    def save(self, actor: Actor) -> None:
        """URLs come first among the fields, so each secret is saved for its new host."""
        agent, environment = self.deployment.agent, self.deployment.environment
        for field in self.changed_data:
            kind, _, name = field.partition("-")
            value = self.cleaned_data[field]
            try:
                if kind == "url":
                    set_base_url(agent=agent, environment=environment, skill=name, url=value, actor=actor)
                else:
                    set_deployment_secret(agent=agent, environment=environment, name=name, value=value, actor=actor)
            except Refused as refusal:
                raise Refused(refusal.code, refusal.message, field=field) from None


@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str, environment: str) -> HttpResponse:
    agent = find_agent(name)
    deployment = next(each for each in list_deployments(agent) if each.environment == environment)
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
