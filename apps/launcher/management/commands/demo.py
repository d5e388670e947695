from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from apps.launcher.demo.folder import demo_path
from apps.launcher.demo.setting_up import (
    AGENT,
    WORKSPACE,
    connect_storefront,
    make_preview_link,
    make_sample_workspace,
    running_sample_api,
)
from apps.launcher.processes.listening import add_bind_option, find_url, listen
from apps.launcher.processes.serving import serve
from apps.launcher.terminal import say
from apps.tenants.scoping import in_workspace
from apps.tenants.workspaces import find_workspace


class Command(BaseCommand):
    help = "Starts everything, with a sample workspace and a sample API, and prints a sign-in link."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add_bind_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        with running_sample_api() as api:
            listener = listen(options["bind"])
            user = make_sample_workspace(api)
            url = settings.PUBLIC_URL or find_url(listener)
            with in_workspace(find_workspace(WORKSPACE)):
                connect_storefront(api, url)
                link = url + make_preview_link(user)
            say("Open this link to sign in:\n")
            print(link, flush=True)
            say(
                "\nThen ask: What's the weather in New Jersey today?\n"
                f"  In a terminal: callboard chat {WORKSPACE}/{AGENT}\n"
                f"  As a customer: {api.url}/shop/\n"
                f"  Sample API:    {api.url}/openapi.yaml, with its token in {demo_path('api.json')}\n"
                f"  Data folder:   {settings.DATA_DIR}\n"
            )
            serve(listener, workers=settings.WEB_WORKERS, runs_jobs=True)
