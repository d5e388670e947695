"""Gives an agent the sources that a file lists."""

from typing import Any

from apps.agents.models import Agent
from apps.knowledge.models import Kind, Page, Source
from apps.knowledge.reading.content import Content
from apps.knowledge.sources import HEAVY_COLUMNS, delete_page, delete_source, save_page, save_source
from apps.tenants.audit import Actor
from apps.workspace_files.applying.report import Report
from apps.workspace_files.specs import AgentEntry, KnowledgeEntry, at


def apply_knowledge(agent: Agent, entry: AgentEntry, prune: bool, actor: Actor, report: Report) -> None:
    unmatched = {source.name: source for source in agent.sources.all()}
    for wanted in entry.knowledge:
        name, kind = " ".join((wanted.site or wanted.files).split()), Kind.SITE if wanted.site else Kind.FILES
        with at(f"knowledge.{name[:100]}"):
            source = unmatched.pop(name) if name in unmatched else Source(agent=agent, kind=kind, name=name)
            _apply_source(source, wanted, actor, report)
    for source in unmatched.values() if prune else ():
        report.changes.append(f'- source "{source}" of {agent}')
        delete_source(source=source, actor=actor)


def _apply_source(source: Source, entry: KnowledgeEntry, actor: Actor, report: Report) -> None:
    """Its files are exactly those of the entry. One that names no audience leaves a stored one as it is."""

    def read() -> dict[str, Any] | None:
        settings = Source.objects.filter(pk=source.pk).values("audience", "refresh_hours").first()
        files = Page.objects.filter(source=source.pk or 0, source__kind=Kind.FILES).values_list("name", "url", "digest")
        pages = {name: {"url": url, "text": digest[:12]} for name, url, digest in sorted(files)}
        return settings and {**settings, "pages": pages}

    with report.changing(f'source "{source}" of {source.agent}', read):
        source.audience, source.refresh_hours = entry.audience or source.audience, entry.refresh_hours
        save_source(source=source, actor=actor)
        names = {" ".join(page.name.split()) for page in entry.pages or ()}
        for stored in source.pages.defer(*HEAVY_COLUMNS) if source.kind == Kind.FILES else ():
            if stored.name not in names:
                delete_page(page=stored, actor=actor)
        for page in entry.pages or ():
            with at(page.name[:100]):
                save_page(source=source, name=page.name, content=Content(page.title or page.name, page.text, page.url))
