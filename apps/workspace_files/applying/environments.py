"""Gives an agent's environments the URLs and secrets that a file lists, and switches off the commands that it names."""

from apps.agents.deployments.endpoints import set_base_url
from apps.agents.deployments.environments import switch_command
from apps.agents.models import Agent
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Report
from apps.workspace_files.applying.secrets import apply_deployment_secret, list_named_origins
from apps.workspace_files.specs import AgentEntry, DeploymentEntry, WorkspaceFile, at


def apply_environments(agent: Agent, entry: AgentEntry, file: WorkspaceFile, actor: Actor, report: Report) -> None:
    for environment, deployment in entry.deployments.items():
        with at(f"deployments.{environment}"):
            _apply_deployment(agent, environment, deployment, file, actor, report)
    # It switches nothing on, or the next deploy would undo what someone did about an incident.
    for switch in sorted(set(entry.switched_off) - set(agent.switched_off)):
        skill, _, command = switch.partition("/")
        with at("switched_off"):
            switch_command(agent=agent, skill=skill, command=command, is_on=False, actor=actor)
        report.changes.append(f"Switch off {switch} of {agent}")


def _apply_deployment(
    agent: Agent, environment: str, entry: DeploymentEntry, file: WorkspaceFile, actor: Actor, report: Report
) -> None:
    rows = agent.deployments.filter(environment=environment).values_list("base_urls", flat=True)
    with report.changing(f"URLs of {agent} in {environment}", lambda: dict(sorted((rows.first() or {}).items()))):
        for skill, url in entry.urls.items():
            with at(f"urls.{skill}"):
                set_base_url(agent=agent, environment=environment, skill=skill, url=url, actor=actor)
    for name, secret in entry.secrets.items():
        with at(f"secrets.{name}"):
            agreed = list_named_origins(file, name, secret).union(filter(None, entry.urls.values()))
            apply_deployment_secret(
                agent=agent,
                environment=environment,
                name=name,
                value=secret.value,
                agreed=agreed,
                actor=actor,
                report=report,
            )
