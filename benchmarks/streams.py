"""Holds many streams open on one web process, and times the first token and what a second process adds."""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from benchmarks.turns.callboard import Callboard, serve
from benchmarks.turns.contenders import open_client, stream_completion
from benchmarks.turns.processes import list_family
from benchmarks.turns.scenario import (
    API_TOKEN,
    AT_A_TIME,
    choose_tool,
    hold_all,
    list_tools,
    read_number,
    write_message,
)
from benchmarks.turns.scripted import Scripted, write_answer

# Enough for the shortlist's model to be loaded and used.
TOOLS = list_tools(200)
MAX_MEGABYTES = 300
MAX_CONNECTIONS = 20

numbers = count()


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks streams", description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=25, help="Streams opened a second.")
    parser.add_argument("--turns", type=int, default=384, help="Turns in each timed round.")
    return asyncio.run(measure(parser.parse_args(argv)))


async def measure(options: argparse.Namespace) -> int:
    async with Scripted(TOOLS, API_TOKEN).serve() as scripted:
        async with start_warm(scripted, workers=1) as callboard:
            alone = await find_best_rate(callboard, options.turns)
            direct = statistics.median([await time_without_callboard(scripted) for _ in range(20)])
            waits, megabytes, connections = await hold_open(callboard, scripted, options.streams, options.rate)
        added = statistics.quantiles([(wait - direct) * 1000 for wait in waits], n=100, method="inclusive")
        print(f"{len(waits)} open streams: {megabytes:.0f} MB and {connections} database connections at most")
        print(f"Added to the first token: p50 {added[49]:.0f} ms, p99 {added[98]:.0f} ms", flush=True)
        async with start_warm(scripted, workers=2) as callboard:
            paired = await find_best_rate(callboard, options.turns)
    print(f"Turns a second: {alone:.0f} with one process, {paired:.0f} with two ({paired / alone:.2f} times)")
    return megabytes >= MAX_MEGABYTES or connections >= MAX_CONNECTIONS


@asynccontextmanager
async def start_warm(scripted: Scripted, workers: int) -> AsyncIterator[Callboard]:
    with tempfile.TemporaryDirectory(prefix="callboard-streams-") as folder:
        async with serve(scripted, Path(folder), workers) as callboard:
            await count_turns_a_second(callboard, 4 * AT_A_TIME)
            yield callboard


async def find_best_rate(callboard: Callboard, turns: int) -> float:
    """Of several rounds, since a process that missed the warm-up loads the shortlist's model in the first."""
    return max([await count_turns_a_second(callboard, turns) for _ in range(3)])


async def count_turns_a_second(callboard: Callboard, turns: int) -> float:
    conversations = [[write_message(TOOLS, next(numbers)) for _ in range(4)] for _ in range(turns // 4)]
    started = time.monotonic()
    answers = await hold_all(callboard.converse, conversations)
    assert all(answer == write_answer(read_number(message)) for message, answer in answers.items())
    return len(answers) / (time.monotonic() - started)


async def time_without_callboard(scripted: Scripted) -> float:
    """The seconds that the model and the API themselves take before an answer's first token."""
    tool = choose_tool(TOOLS, 0)
    asking = {"messages": [{"role": "user", "content": "A0"}], "tools": [{"function": {"name": tool.name}}]}
    async with open_client(scripted.url, API_TOKEN) as client:
        started = time.monotonic()
        assert not [text async for text in stream_completion(client, "/v1/chat/completions", asking)]
        result = await (await client.get(tool.path, params={"id": "A0"})).text()
        answering = {"messages": [{"role": "tool", "content": result}]}
        times = [time.monotonic() async for _ in stream_completion(client, "/v1/chat/completions", answering)]
    return times[0] - started


async def hold_open(
    callboard: Callboard, scripted: Scripted, streams: int, rate: float
) -> tuple[list[float], float, int]:
    """Each stream's seconds to its first token, the web process's most megabytes, and the most connections."""
    waits: list[float] = []
    # `serve` starts gunicorn, which starts the one web process.
    worker = list_family(callboard.server.process.pid)[-1]
    memory = connections = 0
    # On a machine that cannot keep up with the rate, streams open more slowly rather than time out.
    opening = asyncio.Semaphore(AT_A_TIME)

    async def listen(delay: float) -> None:
        await asyncio.sleep(delay)
        async with opening:
            number, session = next(numbers), await callboard.start_session()
            started, pieces = time.monotonic(), callboard.ask(session, write_message(TOOLS, number))
            first = await anext(pieces)
            waits.append(time.monotonic() - started)
        answer = first + "".join([text async for text in pieces])
        assert answer == write_answer(number), answer

    scripted.may_finish.clear()
    listening = asyncio.gather(*(listen(place / rate) for place in range(streams)))
    while not listening.done():
        if len(waits) == streams:
            scripted.may_finish.set()
        await asyncio.wait([listening], timeout=1)
        memory = max(memory, worker.memory_info().rss)
        connections = max(connections, await asyncio.to_thread(callboard.count_connections))
    await listening
    return waits, memory / 10**6, connections
