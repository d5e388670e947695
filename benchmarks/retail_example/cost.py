"""What a rule without lookups adds to the CPU of a turn with one call. Turns with and without it alternate."""

import statistics
import time
from argparse import Namespace

from benchmarks.retail_example.shop import open_example, script_model
from tests.support.model_server import calls, says

MOST = 1.1
RULE = {"command": "getOrder", "require": 'args.order_id.startsWith("#W") && size(args.order_id) <= 9'}
WARMING_TURNS = 10


def report(options: Namespace) -> int:
    with open_example() as (shop, api), script_model() as model:
        api("PATCH", "agents/ruled/", {"rules": [RULE]})
        release = api("POST", "agents/ruled/releases/", {"publish_tools": True})
        api("PUT", "agents/ruled/deployments/production/", {"release": release["number"]})
        seconds: dict[str, list[float]] = {"plain": [], "ruled": []}
        for number in range(WARMING_TURNS + (options.count or 300)):
            for agent in sorted(seconds, reverse=bool(number % 2)):
                model.script(calls("getOrder", order_id=next(iter(shop.start["orders"]))), says("Here it is."))
                chat = api.start(agent)
                # This thread's alone, since the model and the shop run in others.
                started = time.thread_time()
                turn = chat.send("Where is my order?")
                seconds[agent].append(time.thread_time() - started)
                assert turn["calls"][0]["ok"], turn
    plain, ruled = (statistics.median(each[WARMING_TURNS:]) for each in seconds.values())
    print(f"Median CPU a turn: {plain * 1000:.2f} ms without the rule, {ruled * 1000:.2f} with it: {ruled / plain:.3f}")
    return int(ruled / plain >= MOST)
