"""Publishes the agents that a file changed, and deploys them."""

from apps.agents.deployments.environments import point_deployment
from apps.agents.models import Agent, AgentRelease
from apps.agents.releases.publishing import publish_agent_with_tools
from apps.checks.gate import GATE_REFUSALS, deploy_release
from apps.checks.runs import hash_draft
from apps.core.errors import Refused
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Held, Report
from apps.workspace_files.specs import at


def publish_agents(agents: list[Agent], actor: Actor) -> tuple[list[AgentRelease], list[str]]:
    """A release of each one's draft, and a line for each that is new."""
    releases, lines = [], []
    for agent in agents:
        release = agent.releases.defer("content").first()
        if not (release and release.sha256 == hash_draft(agent)):
            with at(f"agents.{agent}"):
                release = publish_agent_with_tools(agent=agent, actor=actor, note="From a workspace file.")
            lines.append(f"Publish {release} ({release.sha256[:12]})")
        releases.append(release)
    return releases, lines


def deploy_releases(
    releases: list[AgentRelease], environment: str, override: bool, actor: Actor, report: Report
) -> list[str]:
    """Returns a line for each that moved. If the report then holds any back, the caller has to undo them all."""
    moving = [r for r in releases if not r.deployments.filter(environment=environment, canary_release=None).exists()]
    for release in moving:
        report.changes += _describe_audiences(release, environment)
        try:
            deploy_release(release=release, environment=environment, actor=actor, override=override)
        except Refused as refusal:
            if refusal.code not in GATE_REFUSALS:
                raise
            report.held.append(Held(release.name, release.number, refusal.code, refusal.message))
            # So that a fault in the rest of the file shows now, and not once the checks have run.
            point_deployment(release=release, environment=environment, actor=actor)
    return [f"Deploy {release} to {environment}" for release in moving]


def _describe_audiences(release: AgentRelease, environment: str) -> list[str]:
    """A skill without an audience of its own takes one from its tool, so no line of the file need have changed."""
    deployment = release.agent.deployments.filter(environment=environment).first()
    old = {s.name: s.audience for s in deployment.release.spec.skills} if deployment and deployment.release else {}
    return [
        f"~ audience of {skill.name} of {release.name} in {environment}: {old[skill.name]} -> {skill.audience}"
        for skill in (release.spec.skills if old else ())
        if old.get(skill.name, skill.audience) != skill.audience
    ]
