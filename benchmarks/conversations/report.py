"""A run's results, as text and as JSON."""

from dataclasses import asdict, dataclass, field
from statistics import median
from textwrap import indent
from typing import Any

from benchmarks.conversations.judging.verdicts import Fault
from benchmarks.conversations.scripts import APIS, HALVES, Script
from benchmarks.conversations.transcripts import Transcript

FAULT_COLUMNS = {"untrue": "untrue answer", "wrong write": "wrong write offered", "failed turn": "failed turn"}


@dataclass
class Outcome:
    script: Script
    transcript: Transcript
    faults: list[Fault]
    # False for an unseen conversation, of which only the verdict is told.
    may_show: bool

    def list_seconds(self) -> list[float]:
        return [turn.seconds for turns in self.transcript for turn in turns]

    def describe(self) -> str:
        verdict = f"WRONG ({', '.join(sorted({fault.kind for fault in self.faults}))})" if self.faults else "right"
        return f"{self.script.name}: {verdict}, {sum(self.list_seconds()):.1f} s"

    def write_transcript(self) -> str:
        lines = []
        for number, turns in enumerate(self.transcript, 1):
            for turn in turns:
                lines.append(f"visitor  {turn.message}")
                lines += [f"  call   {exchange} -> {exchange.status}" for exchange in turn.exchanges]
                lines += [f"  card   {card}: {card.decision}" for card in turn.cards]
                lines.append(f"bot      {indent(turn.answer, ' ' * 9).lstrip()}  [{turn.seconds:.1f} s]")
            lines += [f"  !!     {fault.kind}: {fault.why}" for fault in self.faults if fault.step == number]
        return indent("\n".join(lines), "    ") + "\n"

    def to_json(self) -> dict[str, Any]:
        summary = {
            "name": self.script.name,
            "half": self.script.half,
            "api": self.script.api,
            "right": not self.faults,
            "fault_kinds": sorted({fault.kind for fault in self.faults}),
            "turn_seconds": [round(seconds, 2) for seconds in self.list_seconds()],
        }
        if not self.may_show:
            return summary
        steps = [[asdict(turn) for turn in turns] for turns in self.transcript]
        return summary | {"kinds": self.script.kinds, "faults": list(map(asdict, self.faults)), "steps": steps}


@dataclass
class Results:
    ready_seconds: dict[str, float] = field(default_factory=dict)
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)
    # Why, by the name of the API or the contender.
    not_run: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        contenders = {
            name: _count(outcomes)
            | {
                "ready_seconds": round(self.ready_seconds[name], 1),
                "parts": {part: _count(some) for part, some in _split(outcomes).items()},
                "outcomes": [outcome.to_json() for outcome in outcomes],
            }
            for name, outcomes in self.outcomes.items()
        }
        return {"contenders": contenders, "not_run": self.not_run}

    def write_table(self) -> str:
        rows = [["", "conversations", "right", *FAULT_COLUMNS.values(), "median turn", "ready in"]]
        for name, outcomes in self.outcomes.items():
            rows.append([name, *_write_cells(outcomes), f"{self.ready_seconds[name]:.1f} s"])
            rows += [[f"  {part}", *_write_cells(some), ""] for part, some in _split(outcomes).items()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
        return "\n".join([*lines, *(f"{name} was not run. {why}" for name, why in self.not_run.items())])


def _split(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    parts = {
        part: [outcome for outcome in outcomes if part in (outcome.script.half, outcome.script.api)]
        for part in (*HALVES, *APIS)
    }
    parts["not English"] = [outcome for outcome in outcomes if outcome.script.lang != "en"]
    return {part: some for part, some in parts.items() if 0 < len(some) < len(outcomes)}


def _count(outcomes: list[Outcome]) -> dict[str, Any]:
    kinds = [{fault.kind for fault in outcome.faults} for outcome in outcomes]
    return {
        "conversations": len(outcomes),
        "right": kinds.count(set()),
        **{kind.replace(" ", "_"): sum(kind in some for some in kinds) for kind in FAULT_COLUMNS},
        "median_turn_seconds": round(median(each for outcome in outcomes for each in outcome.list_seconds()), 2),
    }


def _write_cells(outcomes: list[Outcome]) -> list[str]:
    total, *counts, seconds = _count(outcomes).values()
    return [str(total), *(f"{count} ({count / total:.0%})" for count in counts), f"{seconds:.1f} s"]
