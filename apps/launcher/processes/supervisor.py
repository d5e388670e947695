"""Runs child processes until it is told to stop, and starts again any that end by themselves."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from apps.core.concurrency.waiting import is_readable
from apps.core.errors import Refused
from apps.launcher.terminal import say

POLL_SECONDS = 0.1
# A child that ran for this long was healthy, so its next restart is quick again.
HEALTHY_SECONDS = 30
LONGEST_PAUSE_SECONDS = 300
FAILURES_BEFORE_GIVING_UP = 3
PR_SET_PDEATHSIG = 1

_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: dict[str, str]
    pass_fds: Sequence[int] = ()
    # The supervisor fails when this one keeps failing. It goes on trying the others.
    is_essential: bool = False
    # Stopped only once the others have finished their work.
    is_depended_on: bool = False
    # Started only once someone connects to this listening socket.
    waits_for_fd: int | None = None

    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    starts_at: float = field(default=0, init=False)
    failures: int = field(default=0, init=False)

    def start(self) -> None:
        self.starts_at = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches the supervisor alone and the order of stopping holds.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            pass_fds=self.pass_fds,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            start_new_session=True,
            preexec_fn=_stop_with_parent,
        )

    def kill(self) -> None:
        """Ends whatever is left of it, with its own children."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None


class Supervisor:
    def __init__(self, children: list[Child]) -> None:
        self.children = children
        self.stop_requests = 0
        self._last_request_at = 0.0

    def run(self) -> None:
        """Returns at the first signal to stop. Follow it with `stop`."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a closed terminal is no reason to stop.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._count_stop_request)
        while not self.stop_requests:
            for child in self.children:
                self._keep_running(child)
            time.sleep(POLL_SECONDS)

    def stop(self, seconds: float) -> None:
        """Gives the children time to finish, unless another signal comes."""
        started = time.monotonic()
        for is_depended_on in (False, True):
            group = [
                child.process for child in self.children if child.process and child.is_depended_on == is_depended_on
            ]
            for process in group:
                process.terminate()
            while any(process.poll() is None for process in group):
                if self.stop_requests > 1 or time.monotonic() - started > seconds:
                    break
                time.sleep(POLL_SECONDS)
        for child in self.children:
            child.kill()

    def _count_stop_request(self, *signal_and_frame: Any) -> None:
        # `uv run` and `timeout` pass on a signal that the whole group got, so one Ctrl-C can arrive twice.
        if time.monotonic() - self._last_request_at > 0.5:
            self.stop_requests += 1
        self._last_request_at = time.monotonic()

    def _keep_running(self, child: Child) -> None:
        now = time.monotonic()
        if child.process is None:
            if now >= child.starts_at and (child.waits_for_fd is None or is_readable(child.waits_for_fd)):
                child.start()
        elif (status := child.process.poll()) is not None:
            child.kill()
            child.failures = 1 if now - child.starts_at > HEALTHY_SECONDS else child.failures + 1
            if child.is_essential and child.failures >= FAILURES_BEFORE_GIVING_UP:
                raise Refused("child_failed", f"The {child.name} keeps stopping. The lines above say why.")
            pause = min(3 ** (child.failures - 1), LONGEST_PAUSE_SECONDS)
            child.starts_at = now + pause
            say(f"The {child.name} stopped with status {status}. It starts again in {pause} s.")


def _stop_with_parent() -> None:
    """Has Linux send the child SIGTERM when the supervisor dies, even by SIGKILL."""
    if _prctl:
        _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
