"""The server's side of workspace files: applies one whole, with its documents and checks, and exports one."""

from typing import Any

import msgspec
from django.db import transaction

from apps.agents.models import Agent, AgentRelease
from apps.agents.releases.publishing import publish_agent_with_tools
from apps.checks.editing import delete_check, read_check, save_check
from apps.checks.gate import GATE_REFUSALS, deploy_release
from apps.checks.models import Check
from apps.checks.runs import hash_draft
from apps.checks.specs import CheckSpec
from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.sessions.models import Document
from apps.sessions.visitors.documents import delete_document, list_shared, save_document
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import Role, Workspace
from apps.tenants.scoping import in_workspace
from apps.tenants.workspaces import has_role
from apps.workspace_files.applying.drafts import Applier
from apps.workspace_files.applying.report import Held, Report
from apps.workspace_files.exporting.drafts import describe_workspace
from apps.workspace_files.exporting.writing import write_workspace
from apps.workspace_files.reading.entries import read_list
from apps.workspace_files.specs import AgentEntry, DocumentEntry, WorkspaceFile, at


class ApplyOptions(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    # The environment to publish to, or "" to change drafts alone.
    deploy: str = ""
    dry_run: bool = False
    # Deletes the agents, tools, documents and checks that the file does not name.
    prune: bool = False
    # Deploys although checks have not passed.
    override: bool = False


@transaction.atomic
def apply_workspace(*, file: WorkspaceFile, options: ApplyOptions, actor: Actor) -> Report:
    """All of it or nothing. If checks hold back any release, the report says so and no agent is deployed."""
    report = Report(file.workspace)
    workspace = _apply_workspace_row(file, actor, report)
    with in_workspace(workspace):
        applier = Applier(file, workspace, actor, report)
        agents = applier.apply()
        for agent, entry in zip(agents, file.agents, strict=True):
            with at(f"agents.{agent}"):
                _apply_documents(agent, entry, options.prune, actor, report)
                _apply_checks(agent, entry, options.prune, actor, report)
        if options.prune:
            applier.prune()
        if options.deploy:
            _deploy([_publish(agent, actor, report) for agent in agents], options, actor, report)
    transaction.set_rollback(options.dry_run)
    return report


def export_workspace(workspace: Workspace) -> dict[str, Any]:
    file = describe_workspace(workspace)
    entries = {entry.name: entry for entry in file.agents}
    for agent in Agent.objects.filter(name__in=entries).only("name"):
        documents = sorted(list_shared(agent.pk).values_list("title", "pk", "content"))
        entries[agent.name].documents = [DocumentEntry(title, content) for title, _, content in documents]
        checks = sorted(agent.checks.values_list("name", "content"))
        entries[agent.name].checks = [{"name": name, **content} for name, content in checks]
    return write_workspace(file)


def _apply_workspace_row(file: WorkspaceFile, actor: Actor, report: Report) -> Workspace:
    rows = Workspace.objects.filter(name=file.workspace)
    # Two files are applied one after the other. This kind of lock does not hold up conversations.
    workspace = rows.select_for_update(no_key=True).first() or Workspace(name=file.workspace)
    if workspace.pk is None and (twin := Workspace.objects.filter(name__iexact=file.workspace).first()):
        raise Refused("invalid", f"workspace: There is one named {twin.name}. Write it in the same letter case.")
    if file.title not in ("", workspace.title) and not has_role(actor, workspace.pk, Role.OWNER):
        report.notes.append("The workspace keeps its title, which only an owner can change.")
        return workspace
    with report.changing(f"workspace {file.workspace}", lambda: rows.values("title").first()):
        is_new = workspace.pk is None
        workspace.title = file.title or workspace.title
        save_valid(workspace)
        record_event("workspace.created" if is_new else "workspace.retitled", actor=actor, subject=workspace)
    return workspace


def _apply_documents(agent: Agent, entry: AgentEntry, prune: bool, actor: Actor, report: Report) -> None:
    """Matches them by title, and those that share one in order."""
    unmatched = list(list_shared(agent.pk).order_by("pk"))
    for wanted in entry.documents:
        if document := next((document for document in unmatched if document.title == wanted.title), None):
            unmatched.remove(document)
        with at(f"documents.{wanted.title[:100]}"):
            _apply_document(document or Document(workspace=agent.workspace, agent=agent), wanted, actor, report)
    for document in unmatched if prune else ():
        report.changes.append(f'- document "{document.title}" of {agent}')
        delete_document(document=document, actor=actor)


def _apply_document(document: Document, entry: DocumentEntry, actor: Actor, report: Report) -> None:
    subject = f'document "{entry.title}" of {document.agent}'
    with report.changing(subject, lambda: Document.objects.filter(pk=document.pk).values("content").first()):
        document.title, document.content = entry.title, entry.content
        save_document(document=document, actor=actor)


def _apply_checks(agent: Agent, entry: AgentEntry, prune: bool, actor: Actor, report: Report) -> None:
    specs = read_list(entry.checks, "checks", read_check)
    for spec in specs:
        with at(f"checks.{spec.name[:100]}"):
            _apply_check(agent, spec, actor, report)
    for check in agent.checks.exclude(name__in=[spec.name for spec in specs]) if prune else ():
        report.changes.append(f'- check "{check.name}" of {agent}')
        delete_check(check=check, actor=actor)


def _apply_check(agent: Agent, spec: CheckSpec, actor: Actor, report: Report) -> None:
    rows = agent.checks.filter(name=spec.name)
    with report.changing(f'check "{spec.name}" of {agent}', rows.values_list("content", flat=True).first):
        save_check(check=rows.first() or Check(agent=agent), spec=spec, actor=actor)


def _publish(agent: Agent, actor: Actor, report: Report) -> AgentRelease:
    newest = agent.releases.defer("content").first()
    if newest and newest.sha256 == hash_draft(agent):
        return newest
    with at(f"agents.{agent}"):
        release = publish_agent_with_tools(agent=agent, actor=actor, note="From a workspace file.")
    report.changes.append(f"Publish {release} ({release.sha256[:12]})")
    return release


def _deploy(releases: list[AgentRelease], options: ApplyOptions, actor: Actor, report: Report) -> None:
    moving = [r for r in releases if not r.deployments.filter(environment=options.deploy).exists()]
    with transaction.atomic():
        for release in moving:
            try:
                deploy_release(release=release, environment=options.deploy, actor=actor, override=options.override)
            except Refused as refusal:
                if refusal.code not in GATE_REFUSALS:
                    raise
                report.held.append(Held(release.name, release.number, refusal.code, refusal.message))
        transaction.set_rollback(bool(report.held))
    if not report.held:
        report.changes += [f"Deploy {release} to {options.deploy}" for release in moving]
