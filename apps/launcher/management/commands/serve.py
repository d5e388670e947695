from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from apps.launcher.processes.listening import add_bind_option, find_url, listen
from apps.launcher.processes.serving import serve
from apps.launcher.terminal import say
from apps.tenants.people.addresses import distrust_local_sign_ups


class Command(BaseCommand):
    help = "Runs the web server. Without Redis it runs the worker too, and without a model server the embedded model."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add_bind_option(parser)
        parser.add_argument("--workers", type=int, default=settings.WEB_WORKERS, help="How many web processes to run.")

    def handle(self, *args: Any, **options: Any) -> None:
        distrust_local_sign_ups()
        listener = listen(options["bind"])
        say(f"Callboard is listening at {find_url(listener)}")
        serve(listener, workers=options["workers"], runs_jobs=not settings.REDIS_URL)
