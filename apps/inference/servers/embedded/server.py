"""The llama.cpp server that the web server, the worker and the commands share."""

import os
import secrets
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xllamacpp
from django.conf import settings

from apps.core.errors import Refused
from apps.inference.servers.embedded.files import get_model_file
from apps.inference.servers.endpoints import Model
from apps.inference.servers.status import Announcement, ModelStatus, announce, server_lock

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
CONTEXT_TOKENS = 8192
PROMPT_CACHE_MEBIBYTES = 1024
MAX_THREADS = 8


def serve_model(warm: Callable[[Model], None] | None = None) -> None:
    """Serves until it is killed. While another process serves this data folder, stands by to take over.

    `warm` is given the model before anyone else is.
    """
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    name, key = settings.MODEL or DEFAULT_MODEL, secrets.token_urlsafe(32)
    progress = Progress()
    with server_lock():
        try:
            progress.report(ModelStatus("starting", f"Loading {name}."))
            path = get_model_file(name, progress.report)
            progress.report(ModelStatus("starting", f"Loading {name}."))
            server = xllamacpp.Server(_parameters(path, key))
        except (Refused, OSError, RuntimeError) as error:
            detail = error.message if isinstance(error, Refused) else f"{name} could not be loaded: {error}"
            announce(Announcement(ModelStatus("failed", detail)))
            raise Refused("model_failed", detail) from None
        url = f"{server.listening_address}/v1"
        if warm:
            progress.report(ModelStatus("starting", "Reading the agents' instructions."))
            warm(Model(url=url, key=key, is_trusted=True, strategy=settings.MODEL_STRATEGY or "staged"))
        progress.report(ModelStatus("ready", f"{name} is ready."), url, key)
        threading.Event().wait()


class Progress:
    """Tells the other processes of every step, and the terminal of every tenth."""

    def __init__(self) -> None:
        self._last_line = ""

    def report(self, status: ModelStatus, url: str = "", key: str = "") -> None:
        announce(Announcement(status, url, key))
        line = status.detail if status.fraction is None else f"{status.detail} {int(status.fraction * 10) * 10}%"
        if line != self._last_line:
            print(line, file=sys.stderr, flush=True)
            self._last_line = line


def _parameters(path: Path, key: str) -> xllamacpp.CommonParams:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(path)
    parameters.model_alias = {path.stem}
    parameters.hostnames, parameters.port, parameters.api_keys = ["127.0.0.1"], 0, [key]
    parameters.ui = parameters.endpoint_slots = False
    parameters.verbosity = 1
    parameters.n_ctx = CONTEXT_TOKENS
    # Prompts that were put aside, so that each stage and each conversation finds its prefix again.
    parameters.cache_ram_mib = PROMPT_CACHE_MEBIBYTES
    # The weights are repacked in memory, so mapping the file as well would count them twice.
    parameters.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    threads = settings.MODEL_THREADS or min(_count_cores(), MAX_THREADS)
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads
    return parameters


def _count_cores() -> int:
    """A container sees every core of its host, and is throttled past its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(quota // period, 1))
    return cores
