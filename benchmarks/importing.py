"""Compares compiling an OpenAPI document with FastMCP's `from_openapi`, each in a fresh process."""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EC2 = ROOT.parent / "shared" / "data" / "openapi" / "amazonaws.com-ec2.json.gz"

# Each side goes from the file's bytes to its tools. Importing the libraries is not timed.
SIDES = {
    "Callboard": """
from apps.tools.kinds.openapi import compile_document
def build(data): return compile_document(data)
def count(compiled): return len(compiled.tool.commands)
""",
    "FastMCP": """
import asyncio, fastmcp.server.providers.openapi
def build(data): return fastmcp.FastMCP.from_openapi(json.loads(data))
def count(server): return len(asyncio.run(server.list_tools()))
""",
}
MEASURE = """
import json, resource, sys, time
{side}
data = open(sys.argv[1], "rb").read()
start = time.process_time()
built = build(data)
seconds = time.process_time() - start
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([seconds, megabytes, count(built)]))
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks importing", description=__doc__)
    parser.add_argument("document", nargs="?", type=Path, default=EC2, help="JSON, which may be gzipped")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", help="a Python that has FastMCP; by default uv installs it in a temporary folder")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        document, data = Path(folder, "document.json"), options.document.read_bytes()
        document.write_bytes(gzip.decompress(data) if options.document.suffix == ".gz" else data)
        pythons = {"Callboard": sys.executable, "FastMCP": options.peer or install_peer(Path(folder, "peer"))}
        # In turns, so that a busy spell on the machine falls on both.
        rounds = [[measure(pythons[name], side, document) for name, side in SIDES.items()] for _ in range(options.runs)]
    medians = [[statistics.median(figure) for figure in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    print(f"{'':10} {'CPU s':>6} {'peak MB':>8} {'tools':>6}")
    for name, (seconds, megabytes, tools) in zip(SIDES, medians, strict=True):
        print(f"{name:10} {seconds:6.2f} {megabytes:8.0f} {tools:6.0f}")
    ours, theirs = medians
    print(f"{theirs[0] / ours[0]:.1f} times as fast, in {ours[1] / theirs[1]:.0%} of the memory")


def install_peer(folder: Path) -> str:
    python = str(folder / "bin" / "python")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, str(folder)], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, "fastmcp"], check=True, cwd=folder)
    return python


def measure(python: str, side: str, document: Path) -> list[float]:
    output = subprocess.check_output(
        [python, "-c", MEASURE.format(side=side), str(document)],
        cwd=ROOT,
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings.base"},
    )
    return json.loads(output.splitlines()[-1])
