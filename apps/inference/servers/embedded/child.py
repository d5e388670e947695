import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from apps.core.errors import Refused
from apps.inference.servers.status import LOADING_STATES, model_status

POLL_SECONDS = 0.1


@contextmanager
def running_model() -> Iterator[None]:
    """Waits until the installation's model can answer. Starts the embedded one if nothing else has, and stops it."""
    while not settings.MODEL_URL and model_status().state in LOADING_STATES:
        time.sleep(POLL_SECONDS)
    if settings.MODEL_URL or model_status().state == "ready":
        yield
        return
    command = [sys.executable, str(settings.BASE_DIR / "manage.py"), "model", "serve", "--until-input-ends"]
    given = {"CALLBOARD_HOME": str(settings.DATA_DIR), "CALLBOARD_MODEL": settings.MODEL, "CALLBOARD_MODEL_URL": ""}
    # The pipe closes however this process ends, so the child cannot outlive it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=os.environ | given) as child:
        try:
            while model_status().state != "ready":
                if child.poll() is not None:
                    raise Refused("model_unavailable", "The model did not start.", status=503)
                time.sleep(POLL_SECONDS)
            yield
        finally:
            child.kill()
