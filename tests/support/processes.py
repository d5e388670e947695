"""Runs `callboard` as a user does: in processes of its own, on a data folder of its own."""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import requests

MANAGE = Path(__file__).parents[2] / "manage.py"
WAIT_SECONDS = 120
NOT_INHERITED = re.compile("CALLBOARD_(?!MODEL_CACHE)|DATABASE_URL|REDIS_URL|DJANGO_")


def wait_for(condition, seconds=WAIT_SECONDS):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.05)
    return value


class Running(subprocess.Popen):
    """A command in the background. `output` is all that it and its children have written so far."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("ab") as file:
            super().__init__(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for_output(self, pattern, seconds=WAIT_SECONDS):
        wait_for(lambda: re.search(pattern, self.output) or self.poll() is not None, seconds)
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    @property
    def url(self):
        """Where `serve` or `demo` says that it listens."""
        return self.wait_for_output(r"(http://127\.0\.0\.1:\d+)\D")[1]

    def wait_until_ready(self, seconds=WAIT_SECONDS):
        url = f"{self.url}/readyz"
        wait_for(lambda: self.poll() is not None or requests.get(url, timeout=seconds).ok, seconds)
        assert self.poll() is None, self.output

    def stop(self):
        self.send_signal(signal.SIGTERM)
        return self.wait(WAIT_SECONDS)


class Callboard:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.home, self.manage = folder / "data", MANAGE
        self.settings = {"CALLBOARD_HOME": str(self.home), **settings}
        self.started = []
        folder.mkdir(exist_ok=True)

    def run(self, *arguments, input="", check=True, seconds=WAIT_SECONDS, **settings):
        """Runs a command to its end. Keyword arguments in capitals are settings for this run alone."""
        result = subprocess.run(
            self._command(arguments), input=input, capture_output=True, text=True, timeout=seconds, **self._at(settings)
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == check, result.stderr
        return result

    def start(self, *arguments, **settings):
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        self.started.append(process := Running(self._command(arguments), log, **self._at(settings)))
        return process

    def serve(self, command="serve", *arguments, seconds=WAIT_SECONDS, **settings):
        """Starts `serve` or `demo` on a free port, and waits until it is ready."""
        server = self.start(command, "--bind", "127.0.0.1:0", *arguments, **settings)
        server.wait_until_ready(seconds)
        return server

    def stop(self):
        for process in self.started:
            process.stop()

    def _command(self, arguments):
        return [sys.executable, self.manage, *arguments]

    def _at(self, settings):
        inherited = {name: value for name, value in os.environ.items() if not NOT_INHERITED.match(name)}
        return {"cwd": self.folder, "env": inherited | self.settings | settings}


@contextmanager
def empty_database():
    """The URL of a new database on the PostgreSQL server at DATABASE_URL, or "" for SQLite."""
    server, name = os.environ.get("DATABASE_URL", ""), f"test_{uuid.uuid4().hex}"
    if not server.startswith("postgres"):
        yield ""
        return
    with psycopg.connect(server, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield re.sub(r"(://[^/]*/)[^?]*", rf"\g<1>{name}", server, count=1)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def callboard(tmp_path):
    """An installation with nothing in it. Add to `callboard.settings` before starting anything."""
    with empty_database() as url:
        yield (installation := Callboard(tmp_path, DATABASE_URL=url))
        installation.stop()
