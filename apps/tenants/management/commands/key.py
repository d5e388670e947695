from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.tenants.credentials.encryption_keys import forget_unreadable_secrets, rotate_encryption_key
from apps.tenants.credentials.keys import create_api_key
from apps.tenants.models import Role
from apps.tenants.workspaces import find_workspace


class Command(BaseCommand):
    help = "Creates a secret API key, or moves stored secrets to a new encryption key."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new secret API key.")
        create.add_argument("workspace")
        create.add_argument("--name", default="", help="What the key is for.")
        create.add_argument("--role", choices=Role.values, default=Role.EDITOR)
        actions.add_parser("rotate", help="Encrypt every secret with the first of CALLBOARD_ENCRYPTION_KEYS.")
        actions.add_parser("forget", help="Give up the secrets whose encryption key is lost for good.")

    def handle(self, *args: Any, **options: Any) -> str:
        if options["action"] == "rotate":
            return f"Encrypted {rotate_encryption_key()} secrets with the first key."
        if options["action"] == "forget":
            count, people = forget_unreadable_secrets()
            lines = [f"Gave up {count} secrets. Each has to be entered again."]
            return "\n".join([*lines, *(f"Turned off two-factor sign-in for {email}." for email in people)])
        workspace = find_workspace(options["workspace"])
        return create_api_key(workspace=workspace, actor=None, name=options["name"][:100], role=options["role"])
