import os
import sys

from django.core.management import execute_from_command_line, load_command_class

from apps.core.errors import Refused

# These commands need no database, so they skip loading the site and leave no data folder behind.
STANDALONE_COMMANDS = {"tool": "apps.tools", "route": "apps.inference"}


def run(argv: list[str]) -> None:
    name = argv[1] if len(argv) > 1 else ""
    try:
        if name in STANDALONE_COMMANDS:
            os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.base"
            load_command_class(STANDALONE_COMMANDS[name], name).run_from_argv(argv)
        else:
            os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.site"
            execute_from_command_line(argv)
    except Refused as refusal:
        sys.exit(refusal.message)
    except KeyboardInterrupt:
        sys.exit(130)
