"""The most memory that a server's processes take, as Linux counts it."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Self


class Peaks:
    """In megabytes, during an `async with` block: of the web process, and of the largest side process."""

    def __init__(self, server_pid: int) -> None:
        self._server_pid = server_pid
        [self._web_pid] = self._list_forks(b"config.gunicorn")
        self.web = self.side = 0.0

    async def __aenter__(self) -> Self:
        # This starts the kernel's own high-water mark afresh.
        Path(f"/proc/{self._web_pid}/clear_refs").write_text("5")
        self._watching = asyncio.create_task(self._watch_side_processes())
        return self

    async def __aexit__(self, *error: Any) -> None:
        self._watching.cancel()
        self.web = _read_peak(self._web_pid)

    async def _watch_side_processes(self) -> None:
        while True:
            # They come and go.
            with suppress(OSError):
                self.side = max([self.side, *map(_read_peak, self._list_forks(b"processes.forking"))])
            await asyncio.sleep(0.02)

    def _list_forks(self, program: bytes) -> list[int]:
        parents = [p for p in _list_children(self._server_pid) if program in Path(f"/proc/{p}/cmdline").read_bytes()]
        return [pid for parent in parents for pid in _list_children(parent)]


def _list_children(pid: int) -> list[int]:
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def _read_peak(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 10**6 if found else 0
