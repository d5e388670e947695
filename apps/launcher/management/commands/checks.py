from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from apps.checks.models import Status
from apps.checks.outcomes import write_junit, write_result
from apps.core.database.versions import DRAFT
from apps.core.errors import Refused
from apps.core.names import NAME
from apps.workspace_files.installations import add_installation_arguments, choose_installation


class Command(BaseCommand):
    help = "Runs an agent's checks. No request reaches its tools."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        run = parser.add_subparsers(dest="action", required=True).add_parser("run", help=self.help)
        run.add_argument("agent", metavar="WORKSPACE/AGENT")
        run.add_argument("--release", default=DRAFT, metavar="NUMBER", help="Check this release, and not the draft.")
        run.add_argument("--check", action="append", default=[], metavar="NAME", help="Run only this one. Repeatable.")
        run.add_argument("--junit", type=Path, metavar="FILE", help="Write the results here too, as JUnit XML.")
        add_installation_arguments(run)

    def handle(self, *args: Any, **options: Any) -> str:
        workspace, _, agent = options["agent"].partition("/")
        if not (NAME.fullmatch(workspace) and NAME.fullmatch(agent)):
            raise Refused("invalid", "Name the agent as WORKSPACE/AGENT, such as acme/support.")
        run = choose_installation(options).run_checks(
            workspace, agent, options["release"], options["check"], lambda r: self.stdout.write(write_result(r))
        )
        if options["junit"]:
            _save(options["junit"], write_junit(run, options["agent"]))
        summary = f"{run.counts['passed']} of {run.counts['total']} checks passed. {run.error}".strip()
        if run.status != Status.PASSED:
            raise Refused("checks_failing", summary)
        return summary


def _save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise Refused("unwritable_file", f"{path} cannot be written: {error.strerror}.") from None
