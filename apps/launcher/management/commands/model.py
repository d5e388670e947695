import os
import signal
import sys
import threading
from importlib import import_module
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.launcher.processes.warming import warm_agents


class Command(BaseCommand):
    help = "Runs the embedded model, downloading it first if need be."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["serve"])
        parser.add_argument("--until-input-ends", action="store_true", help="Stop when standard input is closed.")
        parser.add_argument("--warm", action="store_true", help="Read the deployed agents' prompts before being ready.")

    def handle(self, *args: Any, **options: Any) -> None:
        # Nothing here needs tidying up, and Python would wait for downloads and replies in progress.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if options["until_input_ends"]:
            threading.Thread(target=_exit_when_input_ends, daemon=True).start()
        # Threads that spin while they wait for each other crawl on a busy computer. OpenMP reads this as it loads.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        import_module("apps.inference.servers.embedded.server").serve_model(warm_agents if options["warm"] else None)


def _exit_when_input_ends() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)
