"""Gets the embedded model's GGUF file: from a path, from the cache, or from Hugging Face."""

import json
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as hub
from django.conf import settings
from filelock import FileLock
from huggingface_hub.utils import disable_progress_bars

from apps.core.errors import Refused
from apps.inference.servers.embedded.conversion import check_convertible, convert
from apps.inference.servers.status import ModelStatus

Report = Callable[[ModelStatus], None]

HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))(?:[/:](?P<file>\w[\w./-]*\.gguf))?")
SOURCE_FILES = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]


def get_model_file(name: str, report: Report) -> Path:
    """`name` is a path, `owner/repository` (whose weights are converted) or `owner/repository/file.gguf`."""
    if (path := Path(name).expanduser()).is_file():
        return path
    if not (parts := HUB_NAME.fullmatch(name)):
        raise Refused("unknown_model", f"CALLBOARD_MODEL is {name}, which is neither a file nor a Hugging Face name.")
    path = settings.MODEL_CACHE_DIR / (re.sub("[/:]", "--", name).removesuffix(".gguf") + ".gguf")
    if not path.exists():
        report(ModelStatus("downloading", f"Downloading {name}."))
        # Installations share the cache. The file gets its name only once it is whole.
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                folder = path.with_suffix(".download")
                _fetch(parts["repository"], parts["file"], folder, report).replace(path)
                shutil.rmtree(folder)
    return path


def _fetch(repository: str, file: str | None, folder: Path, report: Report) -> Path:
    disable_progress_bars()
    for leftover in folder.rglob("*.incomplete"):
        leftover.unlink()
    if file:
        _download(repository, [file], folder, report)
        return folder / file
    _download(repository, ["config.json"], folder, lambda status: None)
    check_convertible(repository, json.loads((folder / "config.json").read_bytes()))
    _download(repository, SOURCE_FILES, folder, report)
    detail = f"Preparing {repository} for this computer."
    convert(folder, folder / "model.gguf", lambda fraction: report(ModelStatus("preparing", detail, fraction)))
    return folder / "model.gguf"


def _download(repository: str, patterns: list[str], folder: Path, report: Report) -> None:
    try:
        files = hub.snapshot_download(repository, allow_patterns=patterns, local_dir=folder, dry_run=True)
        if not files:
            raise FileNotFoundError(f"It has no {patterns[0]}.")
        total = sum(file.file_size or 1 for file in files)
        with _watch(folder, total, f"Downloading {repository} ({total / 1e9:.1f} GB).", report):
            hub.snapshot_download(repository, allow_patterns=patterns, local_dir=folder)
    # The hub's client lets the errors of three different transports through.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        message = f"{repository} could not be downloaded. Check its name, the connection and the disk. {cause}"
        raise Refused("download_failed", message) from None


@contextmanager
def _watch(folder: Path, total_bytes: int, detail: str, report: Report) -> Iterator[None]:
    """Reports how full the folder is, since files arrive several at a time."""
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(0.5):
            with suppress(FileNotFoundError):
                size = sum(path.stat().st_size for path in folder.rglob("*"))
                report(ModelStatus("downloading", detail, min(size / total_bytes, 1)))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
