"""RestBench's correct-path rate on TMDB: whether a turn's calls hold the right operations, in order.

No request is sent. Each call gets the example reply from TMDB's own document, whatever its arguments.
"""

import argparse
import gzip
import json
from pathlib import Path

from django.conf import settings

from apps.inference.conversation import Conversation, Exchange, Function, Step
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import choose_calls
from apps.inference.servers.embedded import running_model
from apps.inference.servers.status import installation_model
from apps.tools.kinds.openapi import compile_document
from benchmarks.accuracy_samples import DATA, NOW, Record, Results, describe_rate, sample


class Tmdb:
    def __init__(self, path: Path) -> None:
        document = gzip.decompress(path.read_bytes())
        self._paths = json.loads(document)["paths"]
        self._commands = {command.name: command for command in compile_document(document).tool.commands}
        self._catalogue = Catalogue([Function(c.name, c.description, c.parameters) for c in self._commands.values()])

    def follow(self, query: str) -> Record:
        steps: list[Step] = []
        for _ in range(settings.MAX_ROUNDS):
            conversation = Conversation(instructions="", current=Exchange(query, steps), now=NOW)
            if not (choices := choose_calls(installation_model(), self._catalogue, conversation, [])):
                break
            steps += [Step(choice.name, choice.arguments, "done", self._reply(choice.name)) for choice in choices]
        return {"path": [f"GET {self._commands[step.name].path}" for step in steps]}

    def _reply(self, name: str) -> object:
        content = self._paths[self._commands[name].path]["get"]["responses"]["200"]["content"]["application/json"]
        return content.get("examples", {}).get("response", {}).get("value")


def holds_in_order(path: list[str], solution: list[str]) -> bool:
    remaining = iter(path)
    return all(operation.strip() in remaining for operation in solution)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks accuracy_paths", description=__doc__)
    parser.add_argument("--sample", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args(argv)
    tmdb, results = Tmdb(options.data / "restbench" / "tmdb_oas.json.gz"), Results(options.results)
    records = sample(options.data / "restbench" / "tmdb_queries.jsonl.gz", options.sample, options.seed, options.skip)
    with running_model():
        paths = [results.get(each["query"], tmdb.follow, each["query"])["path"] for each in records]
    outcomes = [holds_in_order(path, each["solution"]) for path, each in zip(paths, records, strict=True)]
    print(f"correct path {describe_rate(outcomes)}")
