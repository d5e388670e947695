from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError

from apps.core.errors import Refused
from apps.launcher.storage.backups import write_backup
from apps.launcher.storage.keys import check_keys


class Command(BaseCommand):
    help = "Writes the whole installation to one file, while it runs."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            check_keys()
        except Refused as refusal:
            self.stderr.write(f"This backup can be restored only with the missing key. {refusal.message}")
        except DatabaseError:
            # An older database may lack a column that the check reads, and is backed up as it is.
            pass
        return f"Wrote {write_backup(options['file']):,} rows to {options['file']}."
