"""Adds, changes and removes an agent's sources and their files."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.core.outbound.private import is_private_url
from apps.knowledge.crawling.scope import clean_address
from apps.knowledge.index.storing import note_change, store_content
from apps.knowledge.models import MAX_ADDRESS_CHARACTERS, Audience, Kind, Page, Source, Status
from apps.knowledge.queueing import queue_job
from apps.knowledge.reading.content import Content, check_content
from apps.knowledge.reading.files import check_file
from apps.tenants.audit import Actor, record_event

MAX_SOURCES = 50
# Of one source.
MAX_PAGES = 5000
# Files that the worker has not read yet.
MAX_WAITING_FILES = 200
HEAVY_COLUMNS = ("text", "links", "upload")


def list_sources(agent_id: int) -> QuerySet[Source]:
    return Source.objects.filter(agent=agent_id).annotate(
        page_count=Count("pages", filter=~Q(pages__digest="")),
        failed_count=Count("pages", filter=~Q(pages__error="")),
        waiting_count=Count("pages", filter=Q(pages__found_in__gt=F("pages__read_in"))),
    )


def list_pages(source: Source) -> QuerySet[Page]:
    """Without a site's redirects, sitemaps and copies."""
    is_shown = ~Q(digest="") | ~Q(error="") | Q(found_in__gt=F("read_in"))
    return source.pages.filter(is_shown).defer(*HEAVY_COLUMNS)


def list_waiting(source: Source) -> QuerySet[Page]:
    waiting = source.pages.filter(found_in__gt=F("read_in"))
    return waiting.filter(found_in=source.reading) if source.kind == Kind.SITE else waiting


def save_source(*, source: Source, actor: Actor) -> Source:
    """A new site is read at once. Its kind and name stay as they are."""
    is_new, is_site = source.pk is None, source.kind == Kind.SITE
    source.workspace_id = source.agent.workspace_id
    source.name = clean_address(source.name) if is_site else _check_name(source.name, "name")
    source.audience = source.audience or (
        Audience.SERVER if is_site and is_private_url(source.name) else Audience.ANONYMOUS
    )
    with transaction.atomic():
        if not is_new:
            # The worker may have moved on since the row was read.
            fresh = Source.objects.select_for_update()
            source.refresh_from_db(fields=["status", "error", "reading", "worked_at"], from_queryset=fresh)
        elif Source.objects.filter(agent=source.agent_id).count() >= MAX_SOURCES:
            raise Refused("too_many_sources", f"An agent can have {MAX_SOURCES} sources. Delete one first.")
        source.due_at = schedule(source, since=source.worked_at)
        save_valid(source)
        record_event("source.saved", actor=actor, subject=source, audience=source.audience)
        note_change(source.agent_id)
        if is_new and is_site:
            begin_reading(source)
    return source


@transaction.atomic
def delete_source(*, source: Source, actor: Actor) -> None:
    record_event("source.deleted", actor=actor, subject=source)
    source.pages.only("pk").delete()
    source.delete()
    note_change(source.agent_id)


@transaction.atomic
def refresh_source(*, source: Source, actor: Actor) -> None:
    if source.kind != Kind.SITE:
        raise Refused("not_a_site", "Only a site can be read again. Upload a file again to replace it.")
    if not source.is_busy:
        record_event("source.refreshed", actor=actor, subject=source)
        begin_reading(source)


def begin_reading(source: Source) -> None:
    row = Source.objects.filter(pk=source.pk)
    row.update(status=Status.QUEUED, error="", reading=F("reading") + 1, worked_at=timezone.now())
    source.refresh_from_db()
    queue_job("read_source", source.pk)


def schedule(source: Source, since: datetime | None = None) -> datetime | None:
    if source.kind != Kind.SITE or not source.refresh_hours:
        return None
    return (since or timezone.now()) + timedelta(hours=min(source.refresh_hours, 2**15))


@transaction.atomic
def upload_files(*, source: Source, files: Sequence[tuple[str, bytes]], actor: Actor) -> list[Page]:
    """The worker reads them. One with the name of an earlier file replaces it, once it has been read."""
    for name, data in files:
        check_file(name, len(data))
    if list_waiting(source).count() + len(files) > MAX_WAITING_FILES:
        message = f"Up to {MAX_WAITING_FILES} files can wait to be read. Add the rest in a moment."
        raise Refused("too_many_files", message, field="files", status=429, retry_after_seconds=10)
    begin_reading(source)
    pages = []
    for name, data in files:
        page = _find_file(source, name)
        page.upload, page.found_in, page.error = data, source.reading, ""
        page.save(update_fields=["upload", "found_in", "error"])
        pages.append(page)
    record_event("source.files_added", actor=actor, subject=source, files=len(pages))
    return pages


@transaction.atomic
def save_page(*, source: Source, name: str, content: Content) -> None:
    """For a file that has been read already."""
    check_content(content)
    store_content(_find_file(source, name), content)


@transaction.atomic
def delete_page(*, page: Page, actor: Actor) -> None:
    if not page.source or page.source.kind != Kind.FILES:
        raise Refused("not_a_file", "Only a file can be deleted. A site's page goes when the site drops it.")
    record_event("source.file_deleted", actor=actor, subject=page.source, file=page.name)
    page.delete()
    note_change(page.agent_id)


def _find_file(source: Source, name: str) -> Page:
    if source.kind != Kind.FILES:
        raise Refused("not_files", "A site takes no files. Add them as a source of their own.")
    name = _check_name(name, "files")
    if page := source.pages.defer(*HEAVY_COLUMNS).filter(name=name).first():
        return page
    if source.pages.count() >= MAX_PAGES:
        raise Refused("too_many_pages", f"A source holds up to {MAX_PAGES:,} files. Add another.", field="files")
    return source.pages.create(agent_id=source.agent_id, name=name)


def _check_name(name: str, field: str) -> str:
    if not (name := " ".join(name.split())) or len(name) > MAX_ADDRESS_CHARACTERS or not name.isprintable():
        raise Refused("invalid", f"Give a name of up to {MAX_ADDRESS_CHARACTERS} printable characters.", field=field)
    return name
