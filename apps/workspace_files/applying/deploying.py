"""Publishes the agents that a file changed, and deploys all of them or none."""

from django.db import transaction

from apps.agents.models import Agent, AgentRelease
from apps.agents.releases.publishing import publish_agent_with_tools
from apps.checks.gate import GATE_REFUSALS, deploy_release
from apps.checks.runs import hash_draft
from apps.core.errors import Refused
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Held, Report
from apps.workspace_files.specs import at


def deploy_agents(agents: list[Agent], environment: str, override: bool, actor: Actor, report: Report) -> None:
    releases = [_publish(agent, actor, report) for agent in agents]
    moving = [r for r in releases if not r.deployments.filter(environment=environment, canary_release=None).exists()]
    with transaction.atomic():
        for release in moving:
            try:
                deploy_release(release=release, environment=environment, actor=actor, override=override)
            except Refused as refusal:
                if refusal.code not in GATE_REFUSALS:
                    raise
                report.held.append(Held(release.name, release.number, refusal.code, refusal.message))
        transaction.set_rollback(bool(report.held))
    if not report.held:
        report.changes += [f"Deploy {release} to {environment}" for release in moving]


def _publish(agent: Agent, actor: Actor, report: Report) -> AgentRelease:
    newest = agent.releases.defer("content").first()
    if newest and newest.sha256 == hash_draft(agent):
        return newest
    with at(f"agents.{agent}"):
        release = publish_agent_with_tools(agent=agent, actor=actor, note="From a workspace file.")
    report.changes.append(f"Publish {release} ({release.sha256[:12]})")
    return release
