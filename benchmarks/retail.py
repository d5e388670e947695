"""Runs the retail example: seeded calls against its rules, scripted customers, or what a rule costs."""

import argparse
import os
from importlib import import_module

import django
from django.conf import settings
from django.test.utils import setup_databases, teardown_databases


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks retail", description=__doc__)
    parser.add_argument("part", choices=["calls", "customers", "cost"])
    parser.add_argument("--count", type=int, help="Of calls (10,000), tasks (30) or turns (300).")
    parser.add_argument("--model-url", default="", help="For customers, as in CALLBOARD_MODEL_URL.")
    parser.add_argument("--strategy", default="", choices=["", "native", "staged"])
    parser.add_argument("--scripted", action="store_true", help="For customers: a model that is told the answers.")
    parser.add_argument("--show", action="store_true", help="For customers: print the conversations.")
    options = parser.parse_args(argv)
    if options.part == "customers" and not (options.model_url or options.scripted):
        parser.error("Give --model-url or --scripted.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    settings.ALLOWED_HOSTS = ["testserver"]
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    try:
        # Models can be imported only once Django is set up.
        return import_module(f"benchmarks.retail_example.{options.part}").report(options)
    finally:
        teardown_databases(databases, verbosity=0)
