from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.core.formats.yaml_writing import write_yaml
from apps.workspace_files.installations import add_installation_arguments, choose_installation


class Command(BaseCommand):
    help = "Prints a workspace's tools, agents and checks as a workspace file, without the values of its secrets."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workspace")
        add_installation_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> str:
        return write_yaml(choose_installation(options).export(options["workspace"]))
