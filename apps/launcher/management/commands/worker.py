import sys
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from apps.core.outbound.networks import begin_serving
from apps.launcher.processes.working import work


class Command(BaseCommand):
    help = "Runs background jobs and their schedule."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--threads", type=int, default=settings.WORKER_THREADS, help="How many jobs run at once.")

    def handle(self, *args: Any, **options: Any) -> None:
        begin_serving()
        sys.exit(work(threads=options["threads"]))
