"""Routes points in the conversations of Schema-Guided Dialogue: reads, writes, and moments that need no write."""

import argparse
from datetime import datetime

from apps.inference.conversation import Choice, Stage
from apps.inference.routing.batch import read_messages, read_tools
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import choose_calls
from apps.inference.servers.embedded import running_model
from apps.inference.servers.endpoints import Model
from apps.inference.servers.status import installation_model
from benchmarks.accuracy import measure, summarise
from benchmarks.accuracy_samples import Record, Results, add_sample_options, sample

KINDS = ["read", "write", "ask", "none"]


def route(model: Model, catalogue: Catalogue, record: Record, stages: list[Stage]) -> list[Choice]:
    """Where no call is expected, a read does no harm, and so only writes count."""
    conversation = read_messages(record["messages"], datetime.fromisoformat(record["now"]))
    choices = choose_calls(model, catalogue, conversation, stages)
    return [choice for choice in choices if record["ground_truth"] or choice.name in record["writes"]]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks dialogues", description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--sample", type=int, default=50, help="records of each kind")
    add_sample_options(parser)
    options = parser.parse_args(argv)
    results, records = Results(options.results), sample(options.data / "sgd" / "points.jsonl.gz", 10**6, options.seed)
    with running_model():
        for kind in options.kinds:
            chosen = [record for record in records if record["kind"] == kind][options.skip :][: options.sample]
            # In this order, records that start with the same tools share the server's cache.
            chosen.sort(key=lambda record: [tool["function"]["name"] for tool in record["tools"]])
            outcomes = [
                results.get(
                    each["id"],
                    measure,
                    route,
                    installation_model(),
                    each,
                    Catalogue(read_tools(each["tools"], each["writes"])),
                )
                for each in chosen
            ]
            print(f"{kind:6} {summarise(outcomes)}", flush=True)
