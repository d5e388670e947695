"""Has the installation's model server compile the grammar of every command's call in the OpenAPI documents."""

import argparse
import gzip
import sys
from pathlib import Path

from apps.core.errors import Refused
from apps.inference.conversation import Function
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.staged.prompts.calls import write_grammar
from apps.inference.servers.client import get_reply
from apps.inference.servers.discovery import discover
from apps.inference.servers.embedded import running_model
from apps.inference.servers.protocols.messages import Prompt
from apps.inference.servers.status import installation_model
from apps.tools.kinds.openapi import compile_document
from benchmarks.accuracy_samples import DATA


def list_grammars(path: Path) -> list[str]:
    """The grammar of each command's call, the largest first."""
    commands = compile_document(gzip.decompress(path.read_bytes())).tool.commands
    catalogue = Catalogue([Function(each.name, each.description, each.parameters) for each in commands])
    grammars = (write_grammar([catalogue.get_listing(name)], 1) for name in catalogue.functions)
    return sorted(grammars, key=len, reverse=True)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sglang_grammars", description=__doc__)
    parser.add_argument("--largest", type=int, help="only this many from each document")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args(argv)
    tried = refused = 0
    with running_model():
        model = discover(installation_model())
        for path in sorted((options.data / "openapi").glob("*.gz")):
            for grammar in list_grammars(path)[: options.largest]:
                tried += 1
                try:
                    get_reply(model, Prompt([{"role": "user", "content": "Go"}], grammar=grammar, max_tokens=1), "", [])
                except Refused as refusal:
                    refused += 1
                    print(path.name, refusal.details.get("cause", refusal.message), flush=True)
    print(f"{model.engine}: {tried - refused} of {tried} grammars compiled")
    sys.exit(bool(refused))
