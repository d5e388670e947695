#!/usr/bin/env python
"""Callboard's command line. `callboard X` and `python manage.py X` are the same."""

import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    # In an installed wheel, `apps` and `config` lie beside this file rather than on the import path.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    import_module("config.cli").run(sys.argv)


if __name__ == "__main__":
    main()
