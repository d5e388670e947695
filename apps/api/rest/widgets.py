from typing import Annotated, Any

import msgspec
from django.db import transaction
from django.shortcuts import get_object_or_404
from msgspec import UNSET, UnsetType

from apps.agents.drafts.editing import find_agent
from apps.agents.embeds.editing import (
    delete_embed,
    load_served,
    rotate_signing_secret,
    save_embed,
    set_requirements,
    set_widget,
)
from apps.agents.embeds.requirements import find_shut, list_required, to_requirements
from apps.agents.embeds.specs import Requirement, WidgetSpec
from apps.agents.models import Embed, Environment
from apps.api.base.views import ApiViewSet, Name, action, listing, operation, present_row
from apps.api.rest.deployments import ENVIRONMENT

REQUIRES = msgspec.Meta(description="By skill, the settings without which the widget keeps it shut.")


class WidgetSettings(WidgetSpec, frozen=True):
    requires: Annotated[dict[Name, Requirement] | UnsetType, REQUIRES] = UNSET


class WidgetView(msgspec.Struct):
    environment: Environment
    key: Annotated[str, msgspec.Meta(description="Publishable.")]
    origins: list[str]
    link: bool
    title: str
    greeting: str
    starters: list[str]
    color: str
    theme: str
    claims: dict[str, str]
    visitor_secrets: list[str]
    requires: Annotated[dict[str, Requirement], REQUIRES]
    shut: Annotated[list[str], msgspec.Meta(description="The commands that lack such a setting.")]
    signing_secrets: Annotated[int, msgspec.Meta(description="How many work: 2 until the old one is retired.")]


class SigningSecret(msgspec.Struct):
    secret: Annotated[str, msgspec.Meta(description="Shown only this once.")]


def _present(embed: Embed) -> WidgetView:
    deployment = embed.agent.deployments.filter(environment=embed.environment).first()
    return present_row(
        WidgetView,
        embed,
        link=embed.has_link,
        visitor_secrets=list(embed.visitor_secrets),
        requires=to_requirements(list_required(embed.agent, embed.environment)),
        shut=list(find_shut(embed, deployment, load_served(deployment))) if deployment else [],
        signing_secrets=bool(embed.signing_secret) + bool(embed.previous_signing_secret),
    )


def _find_widget(agent: str, environment: str) -> Embed:
    return get_object_or_404(find_agent(agent).embeds, environment=environment)


class Widgets(ApiViewSet):
    queryset = Embed.objects.none()
    filterset_fields = ["environment"]
    lookup_field = "environment"
    lookup_value_regex = ENVIRONMENT
    ordering = "environment"

    @listing(WidgetView)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists an agent's widgets."""
        return self.page(find_agent(agent).embeds.all(), _present)

    @operation()
    def retrieve(self, agent: str, environment: str) -> WidgetView:
        """Gets a widget."""
        return _present(_find_widget(agent, environment))

    @operation()
    def update(self, agent: str, environment: str, body: WidgetSettings) -> WidgetView:
        """Makes the widget, or replaces its settings at once. Left out, `requires` keeps what it has."""
        row = find_agent(agent)
        spec = WidgetSpec(**{name: getattr(body, name) for name in WidgetSpec.__struct_fields__})
        with transaction.atomic():
            embed = set_widget(agent=row, environment=environment, spec=spec, actor=self.key)
            if body.requires is not UNSET:
                set_requirements(agent=row, environment=environment, requires=body.requires, actor=self.key)
        return _present(embed)

    @operation(status=204)
    def destroy(self, agent: str, environment: str) -> None:
        """Removes a widget. Its key and its link stop working."""
        delete_embed(embed=_find_widget(agent, environment), actor=self.key)

    @operation(status=201)
    @action(["post"], detail=True, url_path="signing-secret")
    def signing_secret(self, agent: str, environment: str) -> SigningSecret:
        """Makes a new signing secret. The one before works until it is retired."""
        return SigningSecret(rotate_signing_secret(embed=_find_widget(agent, environment), actor=self.key))

    @signing_secret.mapping.delete
    @operation(status=204)
    def retire_signing_secret(self, agent: str, environment: str) -> None:
        """Retires the old signing secret."""
        save_embed(embed=_find_widget(agent, environment), actor=self.key, previous_signing_secret="")
