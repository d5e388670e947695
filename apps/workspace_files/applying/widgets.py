"""Gives an agent the widgets that a file lists, and keeps shut each skill whose settings have not come with it."""

from functools import partial
from typing import Any

import msgspec

from apps.agents.deployments.environments import lock_deployment
from apps.agents.embeds import requirements
from apps.agents.embeds.editing import describe_widget, load_served, set_requirements, set_widget
from apps.agents.embeds.requirements import REVIEW, Guard
from apps.agents.embeds.specs import WidgetSpec
from apps.agents.models import Agent, Embed, Environment
from apps.agents.releases.offers import list_offers
from apps.agents.specs import AUDIENCES, AgentSpec, SkillSpec
from apps.checks.live.faults import list_widget_faults
from apps.core.errors import Refused
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Report
from apps.workspace_files.specs import AgentEntry, at


def apply_widgets(agent: Agent, entry: AgentEntry, actor: Actor, report: Report) -> None:
    """Comes after deploying, since a widget's settings are held to the release that it serves."""
    # Production first, whatever the file's order: a new widget takes over what the other environment requires.
    for environment, wanted in sorted(entry.deployments.items()):
        with at(f"deployments.{environment}"):
            if wanted.widget:
                with at("widget"):
                    _apply_widget(agent, environment, wanted.widget, actor, report)
            if wanted.requires is not None:
                with report.changing(
                    f"requirements of {agent} in {environment}", partial(_read_required, agent, environment)
                ):
                    set_requirements(agent=agent, environment=environment, requires=wanted.requires, actor=actor)
    for embed in agent.embeds.all():
        if deployment := agent.deployments.filter(environment=embed.environment).first():
            faults = list_widget_faults(embed, deployment, load_served(deployment))
            report.notes += [f"{deployment}: {fault} See the Embed tab." for fault in faults]


def guard_held_release(agent: Agent, entry: AgentEntry) -> None:
    """The file's widgets wait with it, but its release is published, and someone can deploy that by hand."""
    for environment, wanted in entry.deployments.items():
        guards = requirements.to_guards(wanted.requires or {})
        if wanted.widget:
            planned = Embed(claims=wanted.widget.claims, visitor_secrets=dict.fromkeys(wanted.widget.visitor_secrets))
            guards |= requirements.list_guards(planned, [agent.read_draft()])
        _require_of_next_release(agent, environment, guards)


def guard_opened_skills(agent: Agent, before: AgentSpec | None, report: Report) -> None:
    """For a file of the first format, in which any skill that visitors may use can have depended on its widget."""
    ranks = {skill.name: AUDIENCES.index(skill.audience) for skill in (before.skills if before else ())}
    names = [
        skill.name
        for skill in agent.read_draft().skills
        if AUDIENCES.index(skill.audience) < ranks.get(skill.name, AUDIENCES.index("server")) and _can_be_guarded(skill)
    ]
    for environment in Environment.values:
        _require_of_next_release(agent, environment, {Guard(name, REVIEW) for name in names})
    if names:
        report.notes.append(
            f"{agent}: This export has no widget settings, so a widget keeps {', '.join(names)} shut until you set "
            "them or open each skill on the Embed tab."
        )


def _can_be_guarded(skill: SkillSpec) -> bool:
    return bool(skill.tool.credentials) or any(c.parameters.get("properties") for c in skill.tool.commands)


def _require_of_next_release(agent: Agent, environment: str, guards: set[Guard]) -> None:
    """Leaves out any that would take a command from visitors now."""
    if not guards:
        return
    deployment = lock_deployment(agent, environment)
    for release in filter(None, (deployment.release, deployment.canary_release)):
        offers = {name: offer for name, offer in list_offers(release.spec).items() if offer.skill.audience != "server"}
        guards = guards.difference(*requirements.find_shut_by(guards, offers).values())
    requirements.store_guards(deployment, requirements.read_stored_guards(deployment) | guards)


def _apply_widget(agent: Agent, environment: str, spec: WidgetSpec, actor: Actor, report: Report) -> None:
    rows = agent.embeds.filter(environment=environment)
    with report.changing(f"widget of {agent} in {environment}", lambda: next(map(_read_widget, rows.all()), None)):
        try:
            set_widget(agent=agent, environment=environment, spec=spec, actor=actor)
        except Refused as refusal:
            if refusal.code == "embed_outdated":
                refusal.message += f" If that is new in this file, deploy it to {environment} in the same step."
            raise


def _read_widget(embed: Embed) -> dict[str, Any]:
    """With the hosts that a visitor's token goes to, which follow the tools."""
    return msgspec.structs.asdict(describe_widget(embed)) | {"visitor_secrets": embed.visitor_secrets}


def _read_required(agent: Agent, environment: str) -> Any:
    return requirements.to_requirements(requirements.list_required(agent, environment))
