"""Measures the search of help pages on MTRAG-UN: its ranking, its cost at scale, and the answers of a model."""

import argparse
import os
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.test.utils import setup_databases, teardown_databases

from benchmarks.accuracy_samples import DATA


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks knowledge", description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--passages", type=int, default=100_000, help="The size to time searches at; 0 to skip that.")
    parser.add_argument("--model-url", default="", help="Also have this server answer the held-out questions.")
    parser.add_argument("--strategy", default="", choices=["", "native", "staged"])
    parser.add_argument("--limit", type=int, default=None, help="Of each kind of question, for the model.")
    options = parser.parse_args(argv)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    settings.USE_EMBEDDINGS, settings.DEBUG = True, False
    settings.MODEL_URL, settings.MODEL_STRATEGY = options.model_url, options.strategy
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    try:
        # Models can be imported only once Django is set up.
        import_module("benchmarks.knowledge_measures").measure(options)
    finally:
        teardown_databases(databases, verbosity=0)
