"""Times searches among very many passages, in a process that has loaded neither the encoder nor the index."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from django.conf import settings
from django.db import connection

from apps.agents.models import Agent
from apps.knowledge.index.storing import note_change
from apps.knowledge.models import Page, Passage
from apps.tenants.scoping import in_workspace
from benchmarks.accuracy_samples import read_records
from benchmarks.knowledge_measures import search_for

NOISE = 6
TIMER = """
import sys, time, django, psutil
django.setup()
from django.db import connection
connection.settings_dict["NAME"] = sys.argv[1]
import apps.sessions.turns.loop
before = psutil.Process().memory_info().rss
from benchmarks.knowledge_scale import time_searches
time_searches(sys.argv[2], before)
"""


def measure_at(agent: Agent, size: int, questions: Path) -> None:
    _grow(agent, size)
    subprocess.run([sys.executable, "-c", TIMER, str(connection.settings_dict["NAME"]), questions], check=True)


def time_searches(path: str, before: int) -> None:
    settings.USE_EMBEDDINGS = True
    agent, process, seconds = Agent.unscoped.get(), psutil.Process(), []
    questions = read_records(Path(path))
    with in_workspace(agent.workspace_id):
        for question in questions:
            started = time.perf_counter()
            search_for(agent, question)
            seconds.append(time.perf_counter() - started)
        count = Passage.objects.count()
    median, p95 = np.percentile(seconds[1:], (50, 95)) * 1000
    print(
        f"{count:,} passages on {connection.vendor}: median {median:.0f} ms, p95 {p95:.0f} ms; "
        f"first {seconds[0]:.1f} s; {(process.memory_info().rss - before) / 2**20:.0f} MB added"
    )


def _grow(agent: Agent, size: int) -> None:
    """With copies of the real passages, each with noise added to its vector, which spares the encoding."""
    real, random = list(Passage.objects.all()), np.random.default_rng(0)
    for number, start in enumerate(range(len(real), size, len(real))):
        page = Page.objects.create(source=agent.sources.get(), agent=agent, name=f"copy {number}")
        copies = []
        for section, each in enumerate(real[: size - start]):
            vector = np.frombuffer(each.english, np.int8) + random.normal(0, NOISE, len(each.english))
            same = {"workspace_id": each.workspace_id, "words": each.words, "text": each.text, "encoded": each.encoded}
            english = vector.clip(-127, 127).astype(np.int8).tobytes()
            copies.append(Passage(agent=agent, page=page, section=section, english=english, **same))
        Passage.objects.bulk_create(copies)
    note_change(agent.pk)
