"""Verifies the assistant's replies in Schema-Guided Dialogue, as they are and with a falsehood planted in them.

No language model runs. What is planted is chosen without the product's own readers, and need not be new to the
conversation.
"""

import argparse
import random
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from apps.core.pages import Page
from apps.inference.answers.sentences import Splitter
from apps.inference.answers.verifying import Verifier
from apps.inference.conversation import Conversation, Exchange, Function, Step
from apps.inference.routing.batch import read_messages, read_tools
from benchmarks.accuracy_samples import DATA, describe_rate, read_records

MOST_WITHHELD, LEAST_CAUGHT = 0.02, 0.95
# The data keeps this many rows of a result, which had up to ten.
KEPT_ROWS = 5
SHAPES = {
    "phone": r"\+?\d[\d -]{8,}\d",
    "time": r"\d\d?(?::\d\d)? ?[ap]m\b",
    "date": r"(?<=[Mm]arch )\d\d?(?:st|nd|rd|th)\b",
    "amount": r"(?<=\$)\d[\d,]*\d(?:\.\d\d)?|(?<=\$)\d",
    "decimal": r"\d\.\d\b",
    "long number": r"\b\d{3,}\b",
    "short number": r"\b\d\d?\b",
}
VALUE = re.compile("|".join(f"({shape})" for shape in SHAPES.values()))


@dataclass(frozen=True)
class Reply:
    conversation: Conversation
    functions: list[Function]
    sentences: list[str]

    def find_withheld(self, index: int, sentence: str) -> str:
        """Why the sentence is withheld in this place, after the true ones before it."""
        verifier = Verifier(self.conversation, [], functions=self.functions)
        for earlier in self.sentences[:index]:
            verifier.check(earlier)
        problem = verifier.check(sentence)
        return f"{problem.kind} {problem.text}" if problem else ""


def read_replies(path: Path, half: int) -> list[Reply]:
    """Each once. The halves share no dialogue."""
    replies = {}
    for record in read_records(path):
        dialogue, messages = record["id"].split("-")[0], record["messages"]
        if zlib.crc32(dialogue.encode()) % 2 != half:
            continue
        for index, message in enumerate(messages):
            if message["role"] == "assistant" and message.get("content"):
                conversation = read_messages(messages[:index], datetime.fromisoformat(record["now"]))
                history = [restore(each, each.answer, record["writes"]) for each in conversation.history]
                current = restore(conversation.current, message["content"], record["writes"])
                splitter = Splitter()
                sentences = [*splitter.feed(message["content"]), *filter(None, [splitter.rest])]
                conversation = replace(conversation, history=history, current=current)
                replies[dialogue, index] = Reply(conversation, read_tools(record["tools"]), sentences)
    return list(replies.values())


def restore(exchange: Exchange, answer: str, writes: list[str]) -> Exchange:
    """Gives back what the data leaves out: which calls are writes, which failed, and a cut list's total."""
    steps = []
    for step in exchange.steps:
        step = replace(step, is_write=step.name in writes)
        if step.is_write and not isinstance(step.value, list):
            step = replace(step, outcome="failed", value=None)
        elif isinstance(step.value, list) and len(step.value) == KEPT_ROWS:
            # Only the reply still tells it.
            total = re.search(r"(?<![$:.\d])(?<!at )\b([6-9]|10)\b(?![:.]\d| ?[ap]m)", answer)
            step = replace(step, page=Page(KEPT_ROWS, int(total[1]), True) if total else None)
        steps.append(step)
    return replace(exchange, steps=steps)


def list_values(sentence: str) -> Iterator[tuple[str, re.Match[str]]]:
    return ((list(SHAPES)[match.lastindex - 1], match) for match in VALUE.finditer(sentence))


def nudge(kind: str, text: str, rng: random.Random) -> str:
    """One digit wrong, or a small number a little out."""
    if kind in ("time", "date", "short number"):
        number = int(re.match(r"\d+", text)[0])
        most = {"time": 12, "date": 31}.get(kind, 99)
        wrong = rng.choice([each for each in range(number - 2, number + 3) if each != number and 1 <= each <= most])
        return write_day(wrong) if kind == "date" else re.sub(r"\d+", str(wrong), text, count=1)
    place = rng.choice([index for index, each in enumerate(text) if each.isdigit()])
    digits = "0123456789" if place and text[place - 1] != "+" else "123456789"
    return text[:place] + rng.choice(digits.replace(text[place], "")) + text[place + 1 :]


def write_day(day: int) -> str:
    return f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def swap(kind: str, text: str, reply: Reply, index: int, rng: random.Random) -> str | None:
    """The same field of another row, where the reply has named its row."""
    steps = [step for each in (*reply.conversation.history, reply.conversation.current) for step in each.steps]
    rows = steps[-1].value if steps and isinstance(steps[-1].value, list) else []
    said = "".join(reply.sentences[: index + 1]).lower()
    named = [row for row in rows if any("name" in key and cell.lower() in said for key, cell in row.items())]
    for field in named[0] if named else ():
        own = {write_cell(kind, row[field]) for row in named}
        if text in own and (others := sorted({write_cell(kind, row[field]) for row in rows} - own - {""})):
            return rng.choice(others)
    return None


def write_cell(kind: str, cell: str) -> str:
    if kind == "time" and (time := re.fullmatch(r"(\d\d)(:\d\d)", cell)):
        return f"{int(time[1]) % 12 or 12}{time[2].replace(':00', '')} {'pm' if int(time[1]) > 11 else 'am'}"
    if kind == "date" and cell.startswith("2019-03-"):
        return write_day(int(cell[-2:]))
    if kind == "amount" and re.fullmatch(r"[\d.]+", cell):
        return f"{float(cell):,.2f}".removesuffix(".00")
    found = re.match(SHAPES[kind], cell)
    return found[0] if found else ""


def plant_values(replies: list[Reply]) -> Iterator[tuple[str, str, Reply, int, str]]:
    rng, seen = random.Random(0), defaultdict(list)
    places = [
        (reply, index, kind, match)
        for reply in replies
        for index, sentence in enumerate(reply.sentences)
        for kind, match in list_values(sentence)
    ]
    for _, _, kind, match in places:
        seen[kind].append(match[0])
    for reply, index, kind, match in places:
        ways = {
            "a near miss": nudge(kind, match[0], rng),
            "from another dialogue": rng.choice([each for each in seen[kind] if each != match[0]]),
            "from another row": swap(kind, match[0], reply, index, rng),
        }
        for way, wrong in ways.items():
            if wrong:
                yield way, kind, reply, index, match.string[: match.start()] + wrong + match.string[match.end() :]


def undo_writes(replies: list[Reply]) -> Iterator[tuple[str, Reply]]:
    """Replies that report a write, with that write failed or never made."""
    for reply in replies:
        current, text = reply.conversation.current, " ".join(reply.sentences)
        is_refusal = re.search(
            r"(?i)sorry|unable|unfortunately|n't (?:able|book|make)|not (?:able|be)|fail|apolog", text
        )
        if current.steps and current.steps[-1].is_write and current.steps[-1].outcome == "done" and not is_refusal:
            failed = Step(current.steps[-1].name, current.steps[-1].arguments, "failed", is_write=True)
            for way, steps in (("the write failed", [failed]), ("no write was made", [])):
                yield (
                    way,
                    replace(reply, conversation=replace(reply.conversation, current=replace(current, steps=steps))),
                )


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks verification", description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--development", action="store_true", help="use the half that the checks were written on")
    parser.add_argument("--show", action="store_true", help="print each mistake")
    options = parser.parse_args(argv)
    replies = read_replies(options.data / "sgd/points.jsonl.gz", 0 if options.development else 1)
    show = print if options.show else lambda *_: None

    withheld, with_values, started = [], [], time.process_time()
    for reply in replies:
        verifier = Verifier(reply.conversation, [], functions=reply.functions)
        for sentence in reply.sentences:
            withheld.append(bool(problem := verifier.check(sentence)))
            with_values += withheld[-1:] if VALUE.search(sentence) else []
            if problem:
                show("withheld:", sentence, f"[{problem.kind}: {problem.text}]")
    ms = (time.process_time() - started) * 1000 / len(replies)

    caught, groups = [], defaultdict(list)
    for way, kind, reply, index, sentence in plant_values(replies):
        # A sentence that is withheld anyway proves nothing.
        if not reply.find_withheld(index, reply.sentences[index]):
            caught.append(bool(reply.find_withheld(index, sentence)))
            groups[way].append(caught[-1])
            groups[f"in a {kind}".replace("a am", "an am")].append(caught[-1])
            if not caught[-1]:
                show(f"missed ({way}):", sentence, "<-", [match[0] for _, match in list_values(reply.sentences[index])])
    claims = defaultdict(list)
    for way, reply in undo_writes(replies):
        claims[way].append(any(reply.find_withheld(index, each) for index, each in enumerate(reply.sentences)))
        if not claims[way][-1]:
            show(f"missed ({way}):", *reply.sentences)

    print(f"True sentences withheld: {sum(withheld)} of {len(withheld)}, {sum(withheld) / len(withheld):.2%}")
    print(
        f"  of those with digits: {sum(with_values)} of {len(with_values)}, {sum(with_values) / len(with_values):.2%}"
    )
    print(f"Planted values caught: {sum(caught)} of {len(caught)}, {sum(caught) / len(caught):.2%}")
    for name, results in sorted(groups.items()):
        print(f"  {name}: {describe_rate(results)}")
    for way, results in claims.items():
        print(f"Reports of success caught when {way}: {describe_rate(results)}")
    print(f"CPU a reply: {ms:.2f} ms")
    return int(sum(withheld) > MOST_WITHHELD * len(withheld) or sum(caught) < LEAST_CAUGHT * len(caught))
