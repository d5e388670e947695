from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.launcher.storage.backups import write_backup


class Command(BaseCommand):
    help = "Writes the whole installation to one file, while it runs."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> str:
        return f"Wrote {write_backup(options['file']):,} rows to {options['file']}."
