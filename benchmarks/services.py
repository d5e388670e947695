"""PostgreSQL and Redis instances of a benchmark's own, on free loopback ports and in temporary folders."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg
import redis

from tests.support.processes import WAIT_SECONDS, Running, wait_for

# Debian keeps the server's programs off PATH.
SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])

# Below those that the system hands out, one of which another process could be given while the service is down.
PORTS = range(20_000, 28_000)
REPLY_SECONDS = 10


def list_missing_programs() -> list[str]:
    return [name for name in ("initdb", "postgres", "redis-server") if not shutil.which(name, path=SEARCH_PATH)]


def _find_port() -> int:
    for port in random.sample(PORTS, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError(f"Found no free port from {PORTS.start} to {PORTS.stop}.")


class Service:
    """Runs inside a `with` block. After `stop`, `start` brings it back on the same port and folder."""

    url: str
    process: Running

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="callboard-service-"))
        self.options: dict[str, Any] = {"cwd": self.folder, "env": {"PATH": SEARCH_PATH}}
        self.port = _find_port()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: Any) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.process = Running(self.build_command(), self.folder / "log", **self.options)
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
        if self.process.poll() is not None:
            raise RuntimeError(self.process.output)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)
        self.process.wait(WAIT_SECONDS)

    def build_command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError


class Postgres(Service):
    """SIGINT shuts it down cleanly. After SIGQUIT it has to recover, as from a crash."""

    def __init__(self) -> None:
        super().__init__()
        self.url = f"postgres://callboard@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        command = ["initdb", "--username=callboard", "--auth=trust", "--encoding=UTF8", "--no-sync", "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.options)

    def build_command(self) -> list[str]:
        return ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def is_ready(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=REPLY_SECONDS).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Service):
    """It saves nothing, so it comes back empty."""

    def __init__(self) -> None:
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=REPLY_SECONDS)

    def build_command(self) -> list[str]:
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def is_ready(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.ConnectionError:
            return False
