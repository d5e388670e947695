"""Lets the first of several copies of a request act, and gives the others its answer.

The answer can hold a key that is shown only once. So it is encrypted with a key made from the request's identity,
which only its sender keeps.
"""

import base64
import hashlib
import hmac
import logging
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import Q
from django.utils import timezone

from apps.core.concurrency.waiting import release_connection
from apps.core.database.outages import outlast_outage
from apps.core.errors import Refused
from apps.core.models import SeenRequest

REMEMBERED = timedelta(days=1)
# How long a copy waits for the first to finish.
PATIENCE = timedelta(seconds=60)
MAX_ANSWER_BYTES = 16 * 2**20
WRITE = re.compile(r"\s*(?:INSERT|UPDATE|DELETE)\b")

logger = logging.getLogger(__name__)


def hash_parts(purpose: str, *parts: str | bytes) -> str:
    """One part must be a token that the server does not store.

    No key of the server's comes into it, so a repeat is still known after a restore or a change of keys.
    """
    digests = (hashlib.sha256(part if isinstance(part, bytes) else part.encode(errors="replace")) for part in parts)
    return hmac.new(b"".join(d.digest() for d in digests), f"repeats:{purpose}".encode(), "sha256").hexdigest()


class Once:
    """One copy of a request. `identity` must hold something that the server does not store, such as a token."""

    def __init__(self, *identity: str | bytes) -> None:
        self.has_written = False
        self._id = hash_parts("id", *identity)
        self._cipher = Fernet(base64.urlsafe_b64encode(bytes.fromhex(hash_parts("key", *identity))))

    def claim(self, *, content: str = "", sender: str = "", scope: int | None = None) -> bytes | None:
        """None if this copy is the one to act, and then to call `finish`. Else the answer that the first got.

        `content` is a hash that all copies must share. A new request of the same `sender` ends the answers to its
        earlier ones, which may no longer be true.
        """
        arrived, pause, fields = timezone.now(), 0.02, {"content": content, "sender": sender, "scope": scope}
        while True:
            try:
                seen, is_new = SeenRequest.objects.get_or_create(pk=self._id, defaults=fields)
            except IntegrityError:
                # Another copy came and went in between.
                continue
            if is_new:
                if sender:
                    SeenRequest.objects.filter(sender=sender, answers_until__gt=arrived).update(answers_until=arrived)
                return None
            is_over = seen.answers_until and seen.answers_until < arrived
            if is_over and not seen.is_spent:
                SeenRequest.objects.filter(pk=self._id, answers_until=seen.answers_until).delete()
                continue
            if seen.content != content:
                raise refuse_reused_key()
            if seen.answers_until:
                if is_over or not seen.outcome:
                    raise Refused("already_done", "This had been sent before, so nothing was done again.", status=409)
                return zlib.decompress(self._cipher.decrypt(seen.outcome))
            if timezone.now() - arrived > PATIENCE:
                message = "This had been sent before, and is still under way or was cut short. Look at what it did."
                raise Refused("outcome_unknown", message, status=409)
            release_connection()
            time.sleep(pause := min(pause * 2, 0.5))

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Notes in `has_written` whether the block commits anything."""

        def watch(execute: Callable[..., Any], sql: str, *more: Any) -> Any:
            result = execute(sql, *more)
            if not self.has_written and WRITE.match(sql):
                transaction.on_commit(self._note_write)
            return result

        with connection.execute_wrapper(watch):
            yield

    def finish(
        self,
        answer: bytes | None,
        *,
        answers_for: timedelta = timedelta(),
        is_spent: bool = False,
        subject: UUID | None = None,
    ) -> None:
        """Copies get `answer` for that long. After it, they are refused if `is_spent`, and otherwise act afresh."""
        row, outcome = SeenRequest.objects.filter(pk=self._id), ""
        if answer is not None and len(answer) <= MAX_ANSWER_BYTES:
            outcome = self._cipher.encrypt(zlib.compress(answer, 1)).decode()
        try:
            if outcome or is_spent:
                outlast_outage(
                    row.update,
                    outcome=outcome,
                    is_spent=is_spent,
                    answers_until=timezone.now() + answers_for,
                    subject=subject,
                )
            else:
                outlast_outage(row.delete)
        except DatabaseError:
            # The work is done, and its sender must still get the answer.
            logger.warning("Could not store a request's answer for its repeats.", exc_info=True)

    def _note_write(self) -> None:
        self.has_written = True


def check_idempotency_key(key: str) -> None:
    if len(key) > 200 or not key.isprintable():
        raise Refused("bad_idempotency_key", "An Idempotency-Key is up to 200 printable characters.")


def refuse_reused_key() -> Refused:
    return Refused("idempotency_key_reused", "That Idempotency-Key was used for another request.", status=409)


def forget_requests(*, subjects: Iterable[Any]) -> None:
    """Goes with deleting those conversations. Their requests, if sent again, act afresh."""
    SeenRequest.objects.filter(subject__in=subjects).delete()


def forget_old_requests() -> None:
    now = timezone.now()
    # With time to spare for a copy that is waiting.
    is_over = Q(answers_until__lt=now - PATIENCE)
    SeenRequest.objects.filter(Q(created_at__lt=now - REMEMBERED) | is_over & Q(is_spent=False)).delete()
    SeenRequest.objects.filter(is_over).exclude(outcome="").update(outcome="")
