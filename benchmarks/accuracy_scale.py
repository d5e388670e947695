"""Time to the call at 20 commands against the model's own template, and the prompt's size at 2,000."""

import argparse
from pathlib import Path

from apps.inference.routing.batch import read_tools
from apps.inference.routing.catalogue import Catalogue
from apps.inference.servers.discovery import discover
from apps.inference.servers.embedded import running_model
from apps.inference.servers.status import installation_model
from benchmarks.accuracy import measure, summarise, through_callboard, through_own_template
from benchmarks.accuracy_samples import DATA, read_records, sample

SMALL, LARGE = 20, 2000


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks accuracy_scale", description=__doc__)
    parser.add_argument("--messages", type=int, default=SMALL, choices=range(2, SMALL + 1), metavar="2..20")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args(argv)
    records = sample(options.data / "bfcl" / "simple_python.jsonl.gz", SMALL, seed=1)
    wanted = [record["function"][0] for record in records]
    pool = [
        each
        for path in sorted((options.data / "bfcl").glob("*.gz"))
        for r in read_records(path)
        for each in r["function"]
    ]
    others = list({each["name"]: each for each in pool if each["name"] not in {w["name"] for w in wanted}}.values())
    # The data has fewer distinct functions than this, so some come again under another name.
    others += [each | {"name": f"{each['name']}_again"} for each in others]
    runs = [(through_own_template, SMALL), (through_callboard, SMALL), (through_callboard, LARGE)]
    with running_model():
        for number, (side, size) in enumerate(runs):
            catalogue = Catalogue(read_tools([*wanted, *others][:size]))
            catalogue.get_index().rank("index it before the clock starts", "", 1)
            # A workspace of its own, so that no run finds another's prompts in the cache.
            model = discover(installation_model(f"workspace{number}"))
            first, *later = (measure(side, model, record, catalogue) for record in records[: options.messages])
            print(f"{side.__name__}, {len(catalogue.functions)} commands")
            print(f"  first message  {summarise([first])}\n  later ones     {summarise(later)}", flush=True)
