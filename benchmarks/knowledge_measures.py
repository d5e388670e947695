"""The search's weights were fitted on the even lines of the questions. The odd lines are held out."""

import argparse
import math
import statistics
import sys
from importlib import import_module

from apps.agents.models import Agent
from apps.knowledge.index.storing import finish_encoding
from apps.knowledge.models import Source
from apps.knowledge.reading.content import Content
from apps.knowledge.search.asking import Found, Query, search_knowledge
from apps.knowledge.search.excerpts import choose_excerpts
from apps.knowledge.sources import save_page, save_source
from apps.sessions.models import Author
from apps.sessions.starting import start_session
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.loop import finish_turn
from apps.tenants.models import Workspace
from apps.tenants.scoping import in_workspace
from benchmarks.accuracy_samples import Record, describe_rate, read_records
from tests.support.building import make_agent

# Each passage is a page. Its id is only in its address, which is not indexed.
SITE = "https://mtrag.example/"
AUTHORS = {"user": Author.VISITOR, "assistant": Author.BOT}


def measure(options: argparse.Namespace) -> None:
    folder = options.data / "mtrag"
    questions = read_records(folder / "questions.jsonl.gz")
    agent = load_passages(read_records(folder / "passages.jsonl.gz"))
    with in_workspace(agent.workspace_id):
        for name, half in (("Fitted half", questions[::2]), ("Held-out half", questions[1::2]), ("All", questions)):
            print(f"{name}: {rate_search(agent, half)}")
        if options.model_url:
            print(rate_answers(agent, questions[1::2], options.limit))
        if options.passages:
            # Only this part needs the bench group.
            scale = import_module("benchmarks.knowledge_scale")
            scale.measure_at(agent, options.passages, folder / "questions.jsonl.gz")


def load_passages(records: list[Record]) -> Agent:
    agent = make_agent(Workspace.objects.create(name="mtrag", is_trusted=True), instructions="You help customers.")
    with in_workspace(agent.workspace_id):
        source = save_source(source=Source(agent=agent, kind="files", name="mtrag"), actor=None)
        for each in records:
            save_page(source=source, name=each["id"], content=Content("", each["text"], SITE + each["id"]))
        finish_encoding(agent.pk)
    agent.refresh_from_db()
    return agent


def rate_search(agent: Agent, questions: list[Record]) -> str:
    gains, cited, empty = [], [], []
    for question in questions:
        found, right = search_for(agent, question), {SITE + each for each in question["passages"]}
        if right:
            ranked = list(dict.fromkeys(each.url for each in found))[:5]
            ideal = sum(1 / math.log2(place + 2) for place in range(min(5, len(right))))
            gains.append(sum((url in right) / math.log2(place + 2) for place, url in enumerate(ranked)) / ideal)
        shown = {each.url for each, _ in choose_excerpts(found, "", 900)}
        if question["answerability"] == "answerable":
            cited.append(bool(shown & right))
        elif question["answerability"] == "unanswerable":
            empty.append(not shown)
    margin = 1.96 * statistics.stdev(gains) / math.sqrt(len(gains))
    return (
        f"nDCG@5 {statistics.mean(gains):.3f} ± {margin:.3f}; the model is given a right passage for "
        f"{describe_rate(cited)} of answerable questions, and none for {describe_rate(empty)} of unanswerable ones"
    )


def rate_answers(agent: Agent, questions: list[Record], limit: int | None) -> str:
    """Whole turns. One says that it has no answer if it counts as a gap."""
    outcomes: dict[str, list[bool]] = {"answerable": [], "unanswerable": []}
    for kind, results in outcomes.items():
        for question in [each for each in questions if each["answerability"] == kind][:limit]:
            *earlier, (_, message) = [(AUTHORS[each["role"]], each["content"]) for each in question["messages"]]
            session = start_session(agent=agent, channel="api", audience="server", environment="draft", history=earlier)
            finish_turn(turn := accept_message(session=session, message=message)[0])
            is_right = any(each["url"].removeprefix(SITE) in question["passages"] for each in turn.sources)
            is_gap = any(call.read_card().is_gap for call in turn.call_list)
            results.append(not turn.error and (is_right if kind == "answerable" else is_gap))
            print(f"{kind} {results[-1]}: {message[:80]!r} -> {(turn.error or turn.answer)[:120]!r}", file=sys.stderr)
    return "; ".join(f"{kind}: {describe_rate(results)}" for kind, results in outcomes.items())


def search_for(agent: Agent, question: Record) -> list[Found]:
    query = Query.of_messages([(each["role"], each["content"]) for each in question["messages"]])
    return search_knowledge(agent, query, audience="server")
