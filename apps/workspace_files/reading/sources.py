"""Where a workspace file's `env:` and `file:` get their values."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from apps.core.errors import Refused
from apps.core.formats.documents import read_local_file


class Sources:
    """The server's: it reads nothing of its own machine for a file that it is sent."""

    def read_variable(self, name: str) -> str:
        raise Refused("not_resolved", "The server reads no variables. Give `value`, or use `callboard apply --url`.")

    def read_file(self, name: str) -> bytes:
        raise Refused("not_resolved", "The server reads no files. Put the text in, or use `callboard apply --url`.")

    def find_files(self, pattern: str) -> list[str]:
        return [pattern]


@dataclass(frozen=True, repr=False)
class LocalSources(Sources):
    folder: Path
    environ: Mapping[str, str]

    def read_variable(self, name: str) -> str:
        if not (value := self.environ.get(name, "")):
            raise Refused("env_unset", f"The environment variable {name} is not set, or is empty.")
        return value

    def read_file(self, name: str) -> bytes:
        # Path.expanduser would raise for a user who does not exist.
        return read_local_file(self.folder / os.path.expanduser(name), name)  # noqa: PTH111

    def find_files(self, pattern: str) -> list[str]:
        # Path.glob refuses an absolute pattern.
        return sorted(glob(pattern, root_dir=self.folder, recursive=True)) or [pattern]  # noqa: PTH207
