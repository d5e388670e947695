"""Measures the CPU time of a streamed turn with one call, for Callboard and its peers, on the same scripted model."""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks.turns import callboard, peers
from benchmarks.turns.contenders import Contender
from benchmarks.turns.processes import NotRun, read_cpu_seconds
from benchmarks.turns.scenario import AT_A_TIME, list_tools, read_number, write_message
from benchmarks.turns.scripted import Scripted, write_answer

CONTENDERS = {
    "callboard": callboard.enter,
    **{name: partial(peers.enter_sdk, name) for name in ("langchain", "openai-agents", "pydantic-ai")},
    "litellm": peers.enter_litellm,
    "open-webui": peers.enter_open_webui,
}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks turn", description=__doc__)
    parser.add_argument("--json", action="store_true", help="End with the figures as one line of JSON.")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="Which to run.")
    parser.add_argument("--tools", nargs="+", type=int, choices=(1, 200), default=[1, 200])
    parser.add_argument("--turns", type=int, default=128, help="The fewest turns to measure for each.")
    parser.add_argument("--seconds", type=float, default=4, help="The least CPU time to measure for each.")
    parser.add_argument("--length", type=int, default=4, help="Turns in a conversation.")
    options = parser.parse_args(argv)
    figures: dict[str, dict[str, float]] = {str(count): {} for count in options.tools}
    for count in options.tools:
        for name in options.only:
            print(f"{count:3} tools  {name:14}", end="", flush=True)
            try:
                figures[str(count)][name] = asyncio.run(measure(name, count, options))
            except (NotRun, OSError, aiohttp.ClientError) as error:
                print("not run", flush=True)
                print(error, file=sys.stderr)
    if options.json:
        print(json.dumps({"cpu_ms_per_turn": figures}))
    return any(len(row) < len(options.only) for row in figures.values())


async def measure(name: str, tool_count: int, options: argparse.Namespace) -> float:
    """Prints the contender's line, and returns its CPU milliseconds a turn."""
    with tempfile.TemporaryDirectory(prefix="callboard-turn-") as folder:
        async with (
            Scripted(list_tools(tool_count)).serve() as scripted,
            CONTENDERS[name](scripted, Path(folder)) as contender,
        ):
            await take_turns(contender, scripted, AT_A_TIME, length=1)
            pids = {name: contender.program.process.pid, **contender.services}
            before = {label: read_cpu_seconds(pid) for label, pid in pids.items()}
            turns, started, conversations = 0, time.monotonic(), max(-(-options.turns // options.length), AT_A_TIME)
            while not turns or read_cpu_seconds(pids[name]) - before[name] < options.seconds:
                turns += await take_turns(contender, scripted, conversations, options.length)
            rate = turns / (time.monotonic() - started)
            ms = {label: (read_cpu_seconds(pid) - before[label]) / turns * 1000 for label, pid in pids.items()}
            if contender.count_traces and (traces := contender.count_traces()) != len(scripted.hits):
                raise NotRun(f"{traces} traces were stored for {len(scripted.hits)} turns.")
    beside = "".join(f", {label} {ms[label]:.2f} ms" for label in contender.services)
    print(f"{ms[name]:7.2f} ms a turn  ({contender.version}, {turns} turns, {rate:.0f} a second{beside})", flush=True)
    return round(ms[name], 2)


async def take_turns(contender: Contender, scripted: Scripted, conversations: int, length: int) -> int:
    """Returns how many it took, once each is seen to have called the API once and streamed the whole answer."""
    numbers = range(len(scripted.hits), len(scripted.hits) + conversations * length)
    messages = [write_message(scripted.tools, number) for number in numbers]
    answers = await contender.hold_all([messages[at : at + length] for at in range(0, len(messages), length)])
    for message in messages:
        if answers[message] != write_answer(read_number(message)):
            raise contender.program.explain(f"{message!r} was answered with {answers[message]!r}.")
    if scripted.hits != Counter(range(numbers.stop)):
        raise NotRun(f"The API got {scripted.hits.total()} requests for {numbers.stop} turns, not one for each.")
    return len(numbers)
