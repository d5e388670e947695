"""Writes the files under format_1/ with the code of the commit that released that format.

    CHECKOUT/.venv/bin/python -B tests/formats/generator
    DATABASE_URL=postgres://.../an_empty_database CHECKOUT/.venv/bin/python -B tests/formats/generator

CHECKOUT is commit ba10407 after `uv sync`. In this folder `apps`, `config` and `tests` are that commit's packages, so
its imports must not follow a rename. Every key and password in the files was made for them and opens nothing else.
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import django

import config

COMMIT = "ba10407"

checkout = Path(config.__file__).parents[1]
if not subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True).startswith(COMMIT):
    sys.exit(f"Run this with the Python of a checkout of {COMMIT}.")

with tempfile.TemporaryDirectory() as home:
    for name in [name for name in os.environ if name.startswith(("CALLBOARD_", "REDIS_URL"))]:
        del os.environ[name]
    os.environ |= {"CALLBOARD_HOME": home, "DJANGO_SETTINGS_MODULE": "config.settings.site"}
    django.setup()
    import_module("writing").write_format(Path(__file__).parents[1] / "format_1")
