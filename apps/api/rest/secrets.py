from datetime import datetime
from functools import partial
from typing import Annotated, Any

import msgspec
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters

from apps.agents.deployments.endpoints import set_deployment_secret
from apps.agents.drafts.editing import find_agent
from apps.agents.models import DeploymentSecret
from apps.api.base.views import NAME, ApiViewSet, Body, listing, operation, present_row
from apps.checks.live.secrets import delete_deployment_secret, delete_unused_secret, list_overrides
from apps.core.errors import Refused
from apps.tenants.credentials.secrets import replace_secret
from apps.tenants.models import Secret


class SecretValue(Body):
    value: Annotated[str, msgspec.Meta(description="Write-only.")]


class NewSecret(SecretValue):
    origins: Annotated[list[str], msgspec.Meta(min_length=1, description="The only hosts it will be sent to, as URLs.")]


class DeploymentSecretValue(SecretValue):
    origins: Annotated[
        list[str], msgspec.Meta(description="Hosts that someone else added, and that you agree to.")
    ] = []


class SecretView(msgspec.Struct):
    name: str
    origins: list[str]
    updated_at: datetime


class ReplacedSecretView(SecretView):
    overridden_in: Annotated[list[str], msgspec.Meta(description="Environments that go on sending their own value.")]


class SecretFilter(filters.FilterSet):
    search = filters.CharFilter("name", "icontains")


class SecretsViewSet(ApiViewSet):
    queryset = Secret.objects.none()
    filterset_class = SecretFilter
    lookup_field = "name"
    lookup_value_regex = NAME
    ordering = "name"

    def list_secrets(self, **path: str) -> QuerySet[Any]:
        raise NotImplementedError

    @listing(SecretView)
    def list(self, **path: str) -> dict[str, Any]:
        """Lists secrets, without their values."""
        return self.page(self.list_secrets(**path), partial(present_row, SecretView))

    @operation(status=204)
    def destroy(self, name: str, **path: str) -> None:
        """Deletes a secret, unless a release in use would be left without a value."""
        secret = get_object_or_404(self.list_secrets(**path), name=name)
        (delete_unused_secret if isinstance(secret, Secret) else delete_deployment_secret)(
            secret=secret, actor=self.key
        )


class Secrets(SecretsViewSet):
    def list_secrets(self, **path: str) -> QuerySet[Any]:
        return Secret.objects.all()

    @operation()
    def update(self, name: str, body: NewSecret) -> ReplacedSecretView:
        """Sets a secret of the workspace, in all its versions."""
        save = partial(replace_secret, workspace=self.workspace, name=name, **body.given(), actor=self.key)
        try:
            secret = save()
        except Refused as refusal:
            if refusal.code != "edit_conflict":
                raise
            # Another request has just added it, so this one replaces it.
            secret = save()
        return present_row(ReplacedSecretView, secret, overridden_in=list_overrides(name, body.value))


class DeploymentSecrets(SecretsViewSet):
    def list_secrets(self, **path: str) -> QuerySet[Any]:
        agent = find_agent(path["agent"])
        return DeploymentSecret.objects.filter(deployment__agent=agent, deployment__environment=path["environment"])

    @operation()
    def update(self, agent: str, environment: str, name: str, body: DeploymentSecretValue) -> SecretView:
        """Sets a secret for one deployment, bound to the hosts that the deployment sends it to now."""
        secret = set_deployment_secret(
            agent=find_agent(agent),
            environment=environment,
            name=name,
            value=body.value,
            actor=self.key,
            agreed=body.origins,
        )
        return present_row(SecretView, secret)
