"""Times the pages that read conversations, in a small workspace and a large one, on a throwaway database."""

import argparse
import os
from importlib import import_module

import django
from django.test.utils import setup_databases, setup_test_environment, teardown_databases


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks dashboard", description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000_000)
    turns = parser.parse_args(argv).turns
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    try:
        # Models can be imported only once Django is set up.
        import_module("benchmarks.dashboard_pages").compare(turns)
    finally:
        teardown_databases(databases, verbosity=0)
