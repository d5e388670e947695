"""Runs `flaws` on a document."""

import os
import subprocess
import sys

import msgspec
from django.conf import settings

from apps.tools.specs import Problem

VALIDATOR_SECONDS = 120


def run_validator(source: str) -> list[Problem]:
    """In a process of its own, since a small document can keep it busy for days and a thread cannot be stopped."""
    command = [sys.executable, "-P", "-m", "apps.tools.kinds.openapi.flaws"]
    import_path = os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": import_path, "DJANGO_SETTINGS_MODULE": "config.settings.base"}
    try:
        found = subprocess.check_output(command, input=source.encode(), env=environment, timeout=VALIDATOR_SECONDS)
    except subprocess.SubprocessError:
        return [Problem("document", f"The validator did not finish within {VALIDATOR_SECONDS} seconds.")]
    return msgspec.json.decode(found, type=list[Problem])
