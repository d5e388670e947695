from datetime import datetime
from typing import Annotated, Any

import msgspec
from django.shortcuts import get_object_or_404

from apps.agents.deployments.endpoints import set_base_url
from apps.agents.deployments.environments import RELEASES, list_deployments, roll_back, stop_canary
from apps.agents.drafts.editing import find_agent
from apps.agents.models import Deployment, Environment
from apps.api.base.views import IF_MATCH, ApiViewSet, Body, Name, action, listing, operation, present_row
from apps.checks.gate import deploy_release, start_canary
from apps.checks.live.faults import list_faults

ENVIRONMENT = "|".join(Environment.values)


class Deploy(Body, kw_only=True):
    release: int
    override: Annotated[bool, msgspec.Meta(description="Go ahead although checks fail. Takes an owner's key.")] = False


class Canary(Deploy):
    percent: Annotated[int, msgspec.Meta(ge=1, le=99)]


class Endpoint(Body):
    skill: Name
    url: Annotated[str, msgspec.Meta(description="Empty, to go back to the release's own.")]


class DeploymentView(msgspec.Struct):
    environment: Environment
    release: int | None
    previous_release: int | None
    canary_release: int | None
    canary_percent: int
    canary_since: datetime | None
    base_urls: dict[str, str]
    revision: Annotated[int, msgspec.Meta(description="Goes up when its releases change.")]
    updated_at: datetime
    faults: Annotated[list[str], msgspec.Meta(description="What keeps its releases from working in full.")]


def _present(deployment: Deployment) -> DeploymentView:
    numbers = {name: getattr(getattr(deployment, name), "number", None) for name in RELEASES}
    return present_row(DeploymentView, deployment, faults=list_faults(deployment), **numbers)


class Deployments(ApiViewSet):
    queryset = Deployment.objects.none()
    filterset_fields = ["environment"]
    lookup_field = "environment"
    lookup_value_regex = ENVIRONMENT
    ordering = "environment"

    @listing(DeploymentView)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists an agent's deployments."""
        return self.page(list_deployments(find_agent(agent)), _present)

    @operation()
    def retrieve(self, agent: str, environment: str) -> DeploymentView:
        """Gets a deployment."""
        return _present(get_object_or_404(list_deployments(find_agent(agent)), environment=environment))

    @operation(parameters=[IF_MATCH])
    def update(self, agent: str, environment: str, body: Deploy) -> DeploymentView:
        """Deploys a release. Production takes only one whose checks have passed."""
        release = find_agent(agent).find_release(body.release)
        return _present(
            deploy_release(
                release=release, environment=environment, actor=self.key, override=body.override, revision=self.revision
            )
        )

    @operation(parameters=[IF_MATCH])
    @action(["post"], detail=True)
    def rollback(self, agent: str, environment: str) -> DeploymentView:
        """Goes back to the release before."""
        return _present(
            roll_back(agent=find_agent(agent), environment=environment, actor=self.key, revision=self.revision)
        )

    @operation(parameters=[IF_MATCH])
    @action(["put"], detail=True)
    def canary(self, agent: str, environment: str, body: Canary) -> DeploymentView:
        """Sends a share of new sessions to another release."""
        release = find_agent(agent).find_release(body.release)
        deployment = start_canary(
            release=release,
            environment=environment,
            percent=body.percent,
            actor=self.key,
            override=body.override,
            revision=self.revision,
        )
        return _present(deployment)

    @canary.mapping.delete
    @operation(parameters=[IF_MATCH])
    def end_canary(self, agent: str, environment: str) -> DeploymentView:
        """Stops the canary."""
        return _present(
            stop_canary(agent=find_agent(agent), environment=environment, actor=self.key, revision=self.revision)
        )

    @operation()
    @action(["post"], detail=True)
    def endpoints(self, agent: str, environment: str, body: Endpoint) -> DeploymentView:
        """Gives one skill another endpoint URL in this environment."""
        deployment = set_base_url(
            agent=find_agent(agent), environment=environment, skill=body.skill, url=body.url, actor=self.key
        )
        return _present(deployment)
