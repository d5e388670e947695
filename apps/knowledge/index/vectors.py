"""Gives passages the vectors of their meanings."""

import math
import time
from collections.abc import Iterable
from itertools import groupby

import numpy as np
from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet

from apps.core.concurrency.waiting import run_off_loop
from apps.core.embeddings.encoders import ENGLISH, MULTILINGUAL, Encoder, unit
from apps.knowledge.index.passages import describe
from apps.knowledge.index.storing import note_change
from apps.knowledge.models import Encoded, Page, Passage
from apps.knowledge.queueing import queue_job

ENCODERS = {Encoded.ENGLISH: ENGLISH, Encoded.MULTILINGUAL: MULTILINGUAL}
COLUMNS = {Encoded.ENGLISH: "english", Encoded.MULTILINGUAL: "multilingual"}
JOBS = {Encoded.ENGLISH: "encode_pages", Encoded.MULTILINGUAL: "encode_for_all_languages"}
WIDTH = 384
PASSAGE_TOKENS = 256
# A unit vector's parts stay well within a half, so this fills a byte.
SCALE = 254
# A passage is read together with this many on each side of it, within its section.
NEIGHBOURS = 2
STRETCH_SECONDS = 15


def encode_beside(page_id: int, level: Encoded) -> None:
    """For a while, the pages of this one's agent. It then queues itself again."""
    if not (page := Page.objects.filter(pk=page_id).only("agent").first()):
        return
    if page.agent_id is None:
        encode_pages([page_id], level)
    elif cache.add(lock := f"encoding:{page.agent_id}", 1, 8 * STRETCH_SECONDS):
        try:
            is_unfinished = encode_agent(page.agent_id, level, STRETCH_SECONDS)
        finally:
            cache.delete(lock)
        if is_unfinished:
            queue_job(JOBS[level], page_id)


def encode_agent(agent_id: int, level: Encoded = Encoded.ENGLISH, seconds: float = math.inf) -> bool:
    """True if the time ran out first."""
    passages, ends_at = Passage.objects.filter(agent=agent_id), time.monotonic() + seconds
    if passages.filter(encoded=Encoded.MULTILINGUAL).exists() or _are_mostly_foreign(passages):
        level = Encoded.MULTILINGUAL
    level = level if ENCODERS[level].get() else Encoded.ENGLISH
    lacking = passages.filter(encoded__lt=level).order_by("encoded", "id").values_list("page", flat=True)
    try:
        while (page_id := lacking.first()) and encode_pages([page_id], level):
            if time.monotonic() > ends_at:
                return True
        return False
    finally:
        note_change(agent_id)


def encode_pages(page_ids: Iterable[int], level: Encoded) -> bool:
    """Up to that level. False if an encoder cannot be had."""
    for each in (each for each in ENCODERS if each <= level):
        if not (encoder := ENCODERS[each].get()):
            return False
        lacking = Passage.objects.filter(page__in=page_ids, encoded=each - 1)
        rows = list(lacking.values_list("pk", "page", "section", "page__title", "headings", "text"))
        vectors = run_off_loop(_encode, encoder, rows)
        with transaction.atomic():
            for (pk, *_), vector in zip(rows, vectors, strict=True):
                Passage.objects.filter(pk=pk, encoded=each - 1).update(encoded=each, **{COLUMNS[each]: vector})
    return True


def unpack(vectors: Iterable[bytes | None]) -> np.ndarray:
    """One that is missing is zeros."""
    return np.frombuffer(b"".join(each or bytes(WIDTH) for each in vectors), np.int8).reshape(-1, WIDTH)


def pack(vector: np.ndarray) -> bytes:
    return np.clip(np.rint(vector * SCALE), -127, 127).astype(np.int8).tobytes()


def _encode(encoder: Encoder, rows: list[tuple]) -> list[bytes]:
    """Half of each vector is its neighbourhood's, since a passage seldom names all that it is about."""
    packed = []
    for _, section in groupby(rows, lambda row: row[1:3]):
        own = encoder.encode([describe(*row[3:]) for row in section], PASSAGE_TOKENS)
        for at, vector in enumerate(own):
            packed.append(pack((vector + unit(own[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1].sum(0))) / 2))
    return packed


def _are_mostly_foreign(passages: QuerySet[Passage]) -> bool:
    sample = list(passages.order_by().values_list("is_english", flat=True)[:2000])
    return sum(sample) < len(sample) / 2
