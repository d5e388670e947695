"""Every conversation can be got right, and none is got right by doing nothing."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from typing import get_args

import jmespath
import pytest

from benchmarks.conversations.judging.facts import holds
from benchmarks.conversations.judging.grounds import Grounds
from benchmarks.conversations.judging.languages import ENGLISH
from benchmarks.conversations.judging.writes import to_call
from benchmarks.conversations.scripts import APIS, HALVES, Kind, load_scripts
from tests.conversations.bots import play, today

SCRIPTS = load_scripts()
GITEA_TABLES = ("issue", "issue_label", "issue_assignees", "comment", "milestone", "branch")
each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)


def to_value(fact):
    if isinstance(fact, list):
        return fact[0]
    return fact.get("best", fact.get("count")) if isinstance(fact, dict) else fact


def write_reference(step):
    """The step's own calls, and an answer of nothing but its facts."""
    words = [str(to_value(fact)).replace("~cannot", "sorry").lstrip("~") for fact in step.facts]
    return [*map(to_call, [*step.reads, *step.writes, *step.may]), "\n".join(words) or ("?" if step.asks else "OK")]


def read_state(api):
    if api.name != "gitea":
        return json.dumps(api.data)
    with closing(sqlite3.connect(f"file:{api.folder}/data/gitea.db?mode=ro", uri=True)) as database:
        return [database.execute(f"SELECT * FROM {table}").fetchall() for table in GITEA_TABLES]


@each_script
def test_the_reference_calls_lead_to_the_writes_and_the_facts(script, get_api):
    script, api = script.dated(today()), get_api(script.api)
    api.reset(script.today)
    before = read_state(api)

    transcript, faults = play(script, api, map(write_reference, script.steps))

    assert faults == []
    must_change = any(step.writes and step.card == "approve" and not step.outage for step in script.steps)
    assert (read_state(api) != before) == must_change
    results = []
    for step, [turn] in zip(script.steps, transcript, strict=True):
        results += [exchange.result for exchange in turn.exchanges]
        assert [] not in results
        assert all(exchange.ok for exchange in turn.exchanges) or "~cannot" in step.facts
        assert not any(exchange.ok for exchange in turn.exchanges if exchange.is_write and step.may)
        values = [to_value(fact) for fact in step.facts if fact != "~cannot"]
        if step.because:
            assert jmespath.search(step.because, results) == pytest.approx(values)
        else:
            assert not any(isinstance(fact, dict) for fact in step.facts), "A count or a best row needs `because`."
            returned = json.dumps(results, ensure_ascii=False).replace(",", "\n")
            assert [value for value in values if not holds(value, returned, Grounds(ENGLISH, script.today))] == []


@each_script
def test_a_bot_that_does_nothing_gets_it_wrong_unless_nothing_is_asked_for(script, get_api):
    script = script.dated(today())

    _, faults = play(script, get_api(script.api), ["OK"] * len(script.steps))

    asking = {number for number, step in enumerate(script.steps, 1) if step.writes or step.facts or step.asks}
    assert {fault.step for fault in faults} == asking
    assert asking or script.kinds == ["supposition"]


@pytest.mark.parametrize("half", HALVES)
def test_each_half_covers_every_api_and_kind_and_a_fifth_is_not_in_english(half):
    scripts = [script for script in SCRIPTS if script.half == half]

    assert Counter(script.api for script in scripts) == dict.fromkeys(APIS, 12)
    kinds = Counter(kind for script in scripts for kind in script.kinds)
    assert min(kinds[kind] for kind in get_args(Kind)) >= 2
    assert kinds["plain"] == len(scripts) / 3
    assert sum(script.lang != "en" for script in scripts) >= len(scripts) / 5
    assert {len(script.steps) for script in scripts} <= {1, 2, 3, 4, 5}


def test_no_name_or_message_is_used_twice():
    names = [script.name for script in SCRIPTS]
    messages = [step.say for script in SCRIPTS for step in script.steps]

    assert (len(set(names)), len(set(messages))) == (len(names), len(messages))
