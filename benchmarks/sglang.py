"""Measures a model server, SGLang's or any other: routing accuracy, whole turns a second, and prefix cache hits."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from apps.inference.conversation import Exchange, Stage, Step
from apps.inference.routing.batch import read_messages, read_tools
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import choose_calls, respond
from apps.inference.servers.discovery import discover
from apps.inference.servers.endpoints import Model, api_root
from benchmarks.accuracy_matching import is_right
from benchmarks.accuracy_samples import DATA, NOW, Record, describe_rate, sample

COMMANDS = 20
RESULT = {"status": "ok", "value": 42}


def run_turn(model: Model, catalogue: Catalogue, record: Record) -> tuple[bool, list[Stage]]:
    """Routes the message, and has the answer written from a stand-in result."""
    stages: list[Stage] = []
    conversation = read_messages(record["question"][0], NOW)
    if choices := choose_calls(model, catalogue, conversation, stages):
        steps = [Step(choice.name, choice.arguments, "done", RESULT) for choice in choices]
        conversation = replace(conversation, current=Exchange(conversation.current.message, steps))
    list(respond(model, catalogue, replace(conversation, may_call=False), stages))
    return is_right(choices, record["ground_truth"]), stages


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sglang", description=__doc__)
    parser.add_argument("url", help="the key, if it needs one, is read from CALLBOARD_MODEL_API_KEY")
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--strategy", choices=["native", "staged"], default="")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args(argv)
    key = os.environ.get("CALLBOARD_MODEL_API_KEY", "")
    server = discover(Model(url=api_root(options.url), key=key, is_trusted=True, strategy=options.strategy))
    records = sample(options.data / "bfcl" / "simple_python.jsonl.gz", 200, seed=1)
    records = list({record["function"][0]["name"]: record for record in records}.values())
    # Each twenty records make one agent in a workspace of its own, whose cache starts empty.
    turns = []
    for start in range(0, min(options.turns, len(records)), COMMANDS):
        group = records[start : start + COMMANDS]
        catalogue = Catalogue(read_tools([record["function"][0] for record in group]))
        model = replace(server, cache_salt=os.urandom(8).hex())
        turns += [partial(run_turn, model, catalogue, record) for record in group]
    started = time.perf_counter()
    with ThreadPoolExecutor(options.concurrency) as pool:
        outcomes = list(pool.map(lambda turn: turn(), turns[: options.turns]))
    seconds = time.perf_counter() - started
    stages = [stage for _, each in outcomes for stage in each]
    print(f"{server.name}, {server.strategy}, {options.concurrency} at once")
    print(f"right calls     {describe_rate([is_correct for is_correct, _ in outcomes])}")
    print(f"turns a second  {len(outcomes) / seconds:.2f}")
    print(f"cache hit rate  {sum(s.cached_tokens for s in stages) / sum(s.prompt_tokens for s in stages):.0%}")
