from datetime import timedelta
from importlib import import_module

from celery import shared_task
from django.conf import settings
from django.db.models import Min, Q
from django.utils import timezone

from apps.knowledge.models import Encoded, Page, Passage, Source, Status
from apps.knowledge.queueing import queue_job
from apps.knowledge.sources import begin_reading
from apps.tenants.metering.shares import in_share_of
from apps.tenants.scoping import in_workspace

# Longer than one page can take.
DEAD_AFTER = timedelta(minutes=3)


@shared_task
@in_share_of(Source)
def read_source(source_id: int) -> None:
    # A worker whose agents have no knowledge is spared the parsers and the encoders.
    import_module("apps.knowledge.crawling.readings").read_source(source_id)


@shared_task
@in_share_of(Page)
def encode_pages(page_id: int) -> None:
    if settings.USE_EMBEDDINGS:
        import_module("apps.knowledge.index.vectors").encode_beside(page_id, Encoded.ENGLISH)


@shared_task
@in_share_of(Page)
def encode_for_all_languages(page_id: int) -> None:
    import_module("apps.knowledge.index.vectors").encode_beside(page_id, Encoded.MULTILINGUAL)


@shared_task
def sweep_knowledge() -> None:
    """Begins the readings that are due, and takes up what a dead worker or a lost message left undone."""
    now = timezone.now()
    sources = Source.unscoped.filter(workspace__is_suspended=False)
    is_busy = Q(status__in=(Status.QUEUED, Status.READING))
    for source in sources.filter(~is_busy, due_at__lte=now):
        with in_workspace(source.workspace_id):
            begin_reading(source)
    stalled = sources.filter(is_busy, worked_at__lt=now - DEAD_AFTER)
    for pk in list(stalled.values_list("pk", flat=True)):
        if stalled.filter(pk=pk).update(status=Status.QUEUED, worked_at=now):
            queue_job("read_source", pk)
    if settings.USE_EMBEDDINGS:
        waiting = Passage.unscoped.filter(encoded=Encoded.NOT_YET, workspace__is_suspended=False).order_by()
        for _, page_id in waiting.values_list("agent").annotate(Min("page")):
            queue_job("encode_pages", page_id)
