from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.launcher.storage.backups import restore_backup


class Command(BaseCommand):
    help = "Fills an empty installation, on SQLite or PostgreSQL, from a backup."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> str:
        return f"Restored {restore_backup(options['file']):,} rows from {options['file']}."
