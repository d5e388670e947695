"""Gives an agent the checks that a file lists."""

from apps.agents.models import Agent
from apps.checks.editing import delete_check, save_check
from apps.checks.models import Check
from apps.checks.specs import CheckSpec
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Report
from apps.workspace_files.specs import AgentEntry, at


def apply_checks(agent: Agent, entry: AgentEntry, prune: bool, actor: Actor, report: Report) -> None:
    for spec in entry.checks:
        with at(f"checks.{spec.name[:100]}"):
            _apply_check(agent, spec, actor, report)
    for check in agent.checks.exclude(name__in=[spec.name for spec in entry.checks]) if prune else ():
        report.changes.append(f'- check "{check.name}" of {agent}')
        delete_check(check=check, actor=actor)


def _apply_check(agent: Agent, spec: CheckSpec, actor: Actor, report: Report) -> None:
    rows = agent.checks.filter(name=spec.name)
    with report.changing(f'check "{spec.name}" of {agent}', rows.values_list("content", flat=True).first):
        save_check(check=rows.first() or Check(agent=agent), spec=spec, actor=actor)
