from contextlib import nullcontext
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.agents.drafts.editing import find_agent
from apps.agents.models import Environment
from apps.core.database.versions import DRAFT
from apps.inference.servers.embedded import running_model
from apps.launcher.chatting import answer, converse
from apps.sessions.models import Channel
from apps.sessions.starting import load_runtime, start_session
from apps.tenants.scoping import in_workspace
from apps.tenants.workspaces import find_workspace


class Command(BaseCommand):
    help = "Chats with an agent in the terminal, showing its calls."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", metavar="WORKSPACE/AGENT")
        parser.add_argument("message", nargs="?", help="Without it, each line of input is a message.")
        parser.add_argument("--environment", choices=[*Environment.values, DRAFT], default=Environment.PRODUCTION)

    def handle(self, *args: Any, **options: Any) -> None:
        workspace, _, agent = options["agent"].partition("/")
        if not (workspace and agent):
            raise CommandError("Name the agent as WORKSPACE/AGENT, such as demo/assistant.")
        with in_workspace(find_workspace(workspace)):
            session = start_session(
                agent=find_agent(agent), channel=Channel.TERMINAL, audience="server", environment=options["environment"]
            )
            is_hosted = bool(load_runtime(session).spec.model)
            with nullcontext() if is_hosted else running_model():
                converse(session) if options["message"] is None else answer(session, options["message"])
