from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.core.errors import Refused
from apps.tenants.people.addresses import confirm_address, find_holder


class Command(BaseCommand):
    help = "Vouches for an account's email address."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        confirm = actions.add_parser("confirm", help="Say that whoever made this account owns its address.")
        confirm.add_argument("email")

    def handle(self, *args: Any, **options: Any) -> str:
        email = options["email"].strip()
        if (user := find_holder(email)) is None:
            raise Refused("unknown_user", f"There is no account with the address {email}.", status=404)
        confirm_address(user=user, email=email, actor=None)
        return f"Confirmed {email}."
