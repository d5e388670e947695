"""What load balancers and Prometheus ask for. They come by IP address over plain HTTP, so these go before the site."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import gevent
from django.conf import settings
from django.db import Error, OperationalError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotFound, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest, multiprocess

from apps.core.database.outages import was_just_full
from apps.inference.servers.status import model_status

View = Callable[[HttpRequest], HttpResponseBase]

DATABASE_SECONDS = 3
# About what a turn stores.
PROBE_BYTES = 256 * 1024


def answer_probes(get_response: View) -> View:
    probes: dict[str, View] = {"/healthz": _show_alive, "/readyz": _show_ready, "/metrics": _show_metrics}
    return lambda request: probes.get(request.path, get_response)(request)


def _show_alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"web": "ready"})


def _show_ready(request: HttpRequest) -> HttpResponse:
    states = {"database": _ask_database(), "model": model_status().state}
    if was_just_full() or not _has_room():
        states["disk"] = "full"
    return JsonResponse(states, status=200 if set(states.values()) == {"ready"} else 503)


def _ask_database() -> str:
    try:
        with gevent.Timeout(DATABASE_SECONDS, OperationalError), connection.cursor() as cursor:
            # A replica answers, and so does a hosted database that its provider has frozen for want of space.
            cursor.execute("SHOW transaction_read_only" if connection.vendor == "postgresql" else "SELECT 'off'")
            return "ready" if cursor.fetchone()[0] == "off" else "read-only"
    except Error:
        return "failed"


def _has_room() -> bool:
    """By writing, since a count of free bytes knows nothing of quotas and inodes."""
    folders = set() if settings.REDIS_URL else {settings.DATA_DIR}
    if connection.vendor == "sqlite":
        folders.add(Path(connection.settings_dict["NAME"]).parent)
    try:
        for folder in folders:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(bytes(PROBE_BYTES))
    except OSError:
        return False
    return True


def _show_metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponseNotFound("Set CALLBOARD_METRICS_TOKEN to turn metrics on.\n", content_type="text/plain")
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
