"""One reading of a source, in the worker. Its place is kept in the pages' rows, so any worker can go on with it."""

import logging
import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Refused
from apps.knowledge.crawling.site import Gone, Site
from apps.knowledge.index.storing import digest_content, note_change, store_content
from apps.knowledge.models import Kind, Page, Source, Status
from apps.knowledge.queueing import queue_job
from apps.knowledge.reading.content import Content
from apps.knowledge.reading.files import read_file
from apps.knowledge.sources import MAX_PAGES, list_waiting, schedule

# After this it queues again, so that other jobs get their turn and a worker can stop.
STRETCH_SECONDS = 15
RETRY_AFTER = timedelta(hours=1)
NO_TEXT = "No page with text was found under the address."
TOO_MANY = f"Only the first {MAX_PAGES:,} pages were read. Add the site's sections as sources of their own."

logger = logging.getLogger(__name__)


def read_source(source_id: int) -> None:
    row = Source.objects.filter(pk=source_id)
    if not row.filter(status=Status.QUEUED).update(status=Status.READING, worked_at=timezone.now()):
        return
    source, ends_at = row.get(), time.monotonic() + STRETCH_SECONDS
    site = Site(source.name) if source.kind == Kind.SITE else None
    # It stops being this worker's if it is deleted, or if another reading begins.
    own = row.filter(status=Status.READING, reading=source.reading)
    try:
        if site and not source.pages.filter(found_in=source.reading).exists():
            _add_pages(source, [source.name, *site.list_sitemaps()])
        while page := list_waiting(source).defer("text").first():
            if time.monotonic() > ends_at:
                if own.update(status=Status.QUEUED):
                    queue_job("read_source", source.pk)
                return
            _read_page(source, site, page)
            if not own.update(worked_at=timezone.now()):
                return
        error = _tidy_up(source) if site else ""
        own.update(status=Status.READY, error=error, due_at=schedule(source))
    except Refused as refusal:
        due_at = schedule(source)
        own.update(status=Status.FAILED, error=refusal.message, due_at=due_at and timezone.now() + RETRY_AFTER)
    finally:
        queue_job("encode_pages", source.pages.filter(passages__encoded=0).values_list("pk", flat=True).first())


def _read_page(source: Source, site: Site | None, page: Page) -> None:
    content, error, upload = None, "", bytes(page.upload or b"")
    try:
        if site:
            content, page.conditions = site.fetch(page.name, page.conditions)
        else:
            content = read_file(page.name, upload)
    except Refused as refusal:
        # Without its first page, all the others would seem to have left the site.
        if site and page.name == source.name:
            raise
        content, error = Content() if isinstance(refusal, Gone) else None, refusal.message
    # A parser's fault on one page must not stop the rest, nor have that page tried for ever.
    except Exception:
        logger.exception("Page %s could not be read.", page.pk)
        error = "It could not be read. The operator's log has the details."
    with transaction.atomic():
        # It may have been deleted or uploaded again meanwhile.
        if not Page.objects.select_for_update().filter(pk=page.pk, found_in=page.found_in).exists():
            return
        if content:
            error = _store(source, page, content) or error
        page.error, page.read_in, page.upload = error, page.found_in, None
        page.conditions = {} if error else page.conditions
        page.save(update_fields=["error", "read_in", "upload", "conditions", "links"])
        _add_pages(source, page.links)


def _store(source: Source, page: Page, content: Content) -> str:
    """Returns what went wrong."""
    page.links = content.links or (page.links if content.problem else [])
    copies = source.pages.filter(digest=digest_content(content), read_in=source.reading).exclude(pk=page.pk)
    if source.kind == Kind.SITE and content.text and copies.exists():
        # Such as /help/ and /help/index.html. It is fetched whole each time, in case the other changes.
        content, page.conditions = Content(), {}
    try:
        store_content(page, content)
    except Refused as refusal:
        return refusal.message
    return "" if content.text else content.problem


def _add_pages(source: Source, urls: list[str]) -> None:
    if not urls:
        return
    known = dict(source.pages.filter(name__in=urls[:MAX_PAGES]).values_list("name", "found_in"))
    found = [url for url in dict.fromkeys(urls[:MAX_PAGES]) if known.get(url) != source.reading]
    if found := found and found[: MAX_PAGES - source.pages.filter(found_in=source.reading).count()]:
        source.pages.filter(name__in=found).update(found_in=source.reading)
        shared = {"workspace_id": source.workspace_id, "agent_id": source.agent_id, "found_in": source.reading}
        new = [Page(source=source, name=url, **shared) for url in found if url not in known]
        Page.objects.bulk_create(new, ignore_conflicts=True)


@transaction.atomic
def _tidy_up(source: Source) -> str:
    """Drops the pages that nothing links to any more. Returns what the team should know."""
    found = source.pages.filter(found_in__gte=source.reading)
    if not found.exclude(digest="").exists():
        raise Refused("no_pages", found.exclude(error="").values_list("error", flat=True).first() or NO_TEXT)
    if source.pages.filter(found_in__lt=source.reading).only("pk").delete()[0]:
        note_change(source.agent_id)
    return TOO_MANY if found.count() >= MAX_PAGES else ""
