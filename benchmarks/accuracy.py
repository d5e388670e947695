"""Routes samples of the Berkeley Function Calling Leaderboard, beside the same model on its own template."""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict

from apps.core.errors import Refused
from apps.inference.conversation import Choice, Stage
from apps.inference.routing.batch import read_messages, read_tools
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import choose_calls
from apps.inference.servers.client import get_reply
from apps.inference.servers.discovery import discover
from apps.inference.servers.embedded import running_model
from apps.inference.servers.endpoints import Model
from apps.inference.servers.protocols.messages import Prompt, RawCall
from apps.inference.servers.status import installation_model
from apps.inference.text import from_json, to_json
from benchmarks.accuracy_matching import is_right
from benchmarks.accuracy_samples import NOW, Record, Results, add_sample_options, describe_rate, sample

CATEGORIES = ["simple_python", "multiple", "live_multiple", "irrelevance"]
BASELINE_TOKENS = 160
Side = Callable[[Model, Catalogue, Record, list[Stage]], list[Choice]]


def through_callboard(model: Model, catalogue: Catalogue, record: Record, stages: list[Stage]) -> list[Choice]:
    return choose_calls(model, catalogue, read_messages(record["question"][0], NOW), stages)


def through_own_template(model: Model, catalogue: Catalogue, record: Record, stages: list[Stage]) -> list[Choice]:
    """Every tool in one request, with no grammar and no repair."""
    tools = [catalogue.get_listing(name).tool for name in catalogue.functions]
    reply = get_reply(model, Prompt(record["question"][0], tools, max_tokens=BASELINE_TOKENS), "template", stages)
    calls = list(reply.calls.values())
    # A server with no parser for this model leaves its calls in the text.
    for written in map(from_json, re.findall(r"<tool_call>(.*?)</tool_call>", reply.text, re.DOTALL)):
        if isinstance(written, dict):
            calls.append(RawCall(str(written.get("name")), to_json(written.get("arguments"))))
    return [Choice(catalogue.name_of(call.name) or call.name, from_json(call.arguments)) for call in calls]


def measure(side: Side, model: Model, record: Record, catalogue: Catalogue | None = None) -> Record:
    stages: list[Stage] = []
    started = time.perf_counter()
    try:
        choices = side(model, catalogue or Catalogue(read_tools(record["function"])), record, stages)
    except Refused as refusal:
        if refusal.code == "model_unavailable":
            raise
        choices = [Choice(refusal.code, {})]
    return {
        "is_right": is_right(choices, record["ground_truth"]),
        "seconds": time.perf_counter() - started,
        "prompt_tokens": sum(stage.prompt_tokens for stage in stages),
        "cached_tokens": sum(stage.cached_tokens for stage in stages),
        "completion_tokens": sum(stage.completion_tokens for stage in stages),
        "calls": list(map(asdict, choices)),
        "expected": record["ground_truth"],
        "stages": [[stage.name, *map(stage.details.get, ("output", "odds", "doubt"))] for stage in stages],
    }


def summarise(results: list[Record]) -> str:
    def mean(name: str) -> float:
        return statistics.mean(result[name] for result in results)

    return (
        f"{describe_rate([result['is_right'] for result in results]):28} {mean('seconds'):5.1f} s, "
        f"{mean('prompt_tokens'):.0f} prompt tokens ({mean('cached_tokens'):.0f} cached), "
        f"{mean('completion_tokens'):.0f} written"
    )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks accuracy", description=__doc__)
    parser.add_argument("categories", nargs="*", default=CATEGORIES)
    parser.add_argument("--sample", type=int, default=50, help="records in each category")
    parser.add_argument("--baseline", type=int, default=50, help="how many of them the model's own template gets")
    add_sample_options(parser)
    options = parser.parse_args(argv)
    results = Results(options.results)
    with running_model():
        model = discover(installation_model())
        print(f"{model.name}, {model.strategy}")
        for category in options.categories:
            records = sample(options.data / "bfcl" / f"{category}.jsonl.gz", options.sample, options.seed, options.skip)
            ours = [results.get(each["id"], measure, through_callboard, model, each) for each in records]
            print(f"{category:17} Callboard     {summarise(ours)}", flush=True)
            if shared := records[: options.baseline]:
                theirs = [
                    results.get(f"{each['id']} template", measure, through_own_template, model, each) for each in shared
                ]
                if len(shared) < len(records):
                    print(f"{'':17} on the same   {summarise(ours[: len(shared)])}")
                print(f"{'':17} own template  {summarise(theirs)}", flush=True)
