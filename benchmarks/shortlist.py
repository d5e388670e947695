"""Ranks ToolE's 199 tools for its queries with no language model, and times the shortlist as a catalogue grows."""

import argparse
import json
import math
import statistics
import time
from itertools import cycle, islice
from pathlib import Path

from apps.inference.conversation import Conversation, Exchange, Function
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.shortlist import rank
from benchmarks.accuracy_samples import DATA, NOW, describe_rate, read_records


def rank_for(catalogue: Catalogue, message: str) -> list[str]:
    return list(rank(catalogue, Conversation(instructions="", current=Exchange(message), now=NOW), 10))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks shortlist", description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args(argv).data / "toole"
    tools = json.loads((folder / "tools.json").read_bytes())
    # The shortlist's weights were chosen on the even lines.
    records = read_records(folder / "queries.jsonl.gz")[1::2]
    catalogue = Catalogue([Function(name, description, {}) for name, description in tools.items()])
    places = [[*rank_for(catalogue, each["query"]), each["tool"]].index(each["tool"]) for each in records]
    gains = [1 / math.log2(place + 2) if place < 5 else 0 for place in places]
    margin = 1.96 * statistics.stdev(gains) / math.sqrt(len(gains))
    print(f"nDCG@5 {statistics.mean(gains):.3f} ± {margin:.3f}, recall@10 {describe_rate([p < 10 for p in places])}")
    for size in (20, 200, 2000):
        repeated = enumerate(islice(cycle(tools.items()), size))
        catalogue = Catalogue([Function(f"{name}_{number}", text, {}) for number, (name, text) in repeated])
        started = time.process_time()
        rank_for(catalogue, "hello")
        built = time.process_time()
        for each in records[:200]:
            rank_for(catalogue, each["query"])
        ms = (time.process_time() - built) / 200 * 1000
        print(f"{size:5} commands: {built - started:.1f} s of CPU to build, {ms:.1f} ms a message")
