"""`python -m benchmarks NAME ARGS` runs one benchmark."""

import sys
from importlib import import_module
from importlib.util import find_spec

if len(sys.argv) < 2 or not sys.argv[1].isidentifier() or not find_spec(f"benchmarks.{sys.argv[1]}"):
    sys.exit("Usage: python -m benchmarks NAME [ARGS], where NAME is a module in benchmarks/.")
sys.exit(import_module(f"benchmarks.{sys.argv[1]}").main(sys.argv[2:]))
