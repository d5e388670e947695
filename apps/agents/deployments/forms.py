"""The form for an environment's own URLs and secrets, which the dashboard and Django admin share."""

from django import forms
from django.http import QueryDict

from apps.agents.deployments.endpoints import (
    find_secret_hosts,
    list_deployed_skills,
    set_base_url,
    set_deployment_secret,
)
from apps.agents.deployments.environments import prepare_to_configure
from apps.agents.models import Deployment
from apps.core.concurrency.reuse import atomic_after
from apps.core.errors import Refused
from apps.core.forms import Merging
from apps.core.secrets.versions import strip_version
from apps.tenants.audit import Actor
from apps.tenants.credentials.forms import AgreementField
from apps.tenants.credentials.new_origins import list_new_origins


class EndpointsForm(Merging, forms.Form):
    def __init__(self, data: QueryDict | None, deployment: Deployment, actor: Actor) -> None:
        super().__init__(data)
        self.deployment, self.actor = deployment, actor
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
        for name in sorted({strip_version(name) for tool in tools for name in tool.secret_names}):
            hint = "Saved. Type a new value to replace it." if name in self.secrets else "The workspace's value"
            hosts = find_secret_hosts(deployment, name, actor)
            self.fields[f"secret-{name}"] = forms.CharField(
                label=f"Secret {name}",
                help_text=f"With the saved URLs, it is sent to {', '.join(sorted(hosts)) or 'no host'}.",
                required=False,
                widget=forms.PasswordInput({"placeholder": hint, "autocomplete": "new-password"}),
            )
            if new := list_new_origins(name, (host for host, is_own in hosts.items() if not is_own), actor):
                self.fields[f"agreed-{name}"] = AgreementField(new, f"a new value of {name}")

    def save(self) -> None:
        with atomic_after(lambda: prepare_to_configure(self.deployment.agent, self.deployment.environment)):
            self._save_changed()

    def _save_changed(self) -> None:
        """URLs come first among the fields, so each secret is saved for its new host."""
        agent, environment, actor = self.deployment.agent, self.deployment.environment, self.actor
        for field in self.changed_data:
            kind, _, name = field.partition("-")
            value = self.cleaned_data[field]
            try:
                if kind == "url":
                    set_base_url(agent=agent, environment=environment, skill=name, url=value, actor=actor)
                elif kind == "secret":
                    agreed = self.cleaned_data.get(f"agreed-{name}", ())
                    set_deployment_secret(
                        agent=agent, environment=environment, name=name, value=value, actor=actor, agreed=agreed
                    )
            except Refused as refusal:
                raise Refused(refusal.code, refusal.message, field=field) from None
