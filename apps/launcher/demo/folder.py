"""The demo's corner of the data folder, through which other processes learn of its sample API."""

import json
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout


def demo_path(name: str) -> Path:
    return settings.DATA_DIR / "demo" / name


def demo_lock() -> FileLock:
    """Held for as long as the demo runs."""
    return FileLock(demo_path("lock"))


def allow_sample_api() -> None:
    """Only while the demo runs: afterwards some other program may have the port."""
    if not demo_path("api.json").exists():
        return
    try:
        with demo_lock().acquire(blocking=False):
            return
    except Timeout:
        port = json.loads(demo_path("api.json").read_text())["port"]
        settings.ALLOWED_NETWORKS = [*settings.ALLOWED_NETWORKS, f"127.0.0.1:{port}"]
