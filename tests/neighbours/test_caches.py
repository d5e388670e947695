"""What a process remembers is bounded in bytes."""

import gc
import weakref

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.agents.embeds.reach import find_needs
from apps.agents.models import Embed
from apps.agents.releases.runtime import load_release
from apps.core.concurrency.caches import forget_all, remember
from apps.tenants.scoping import in_workspace
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import says


@pytest.fixture(autouse=True)
def small_budget(settings):
    settings.CACHE_BYTES = 1_000_000
    forget_all()


def test_what_was_used_longest_ago_goes_first_and_a_giant_leaves_room_for_others():
    made = []
    make = remember(lambda value, name, size: size)(lambda name, size: made.append(name))
    sizes = {"a": 400_000, "b": 400_000, "c": 400_000, "G": 10**9, "s": 10}
    for name in "abacab" + "sGsG":
        make(name, sizes[name])
    assert "".join(made) == "abcb" + "sG"


def test_large_releases_are_let_go_of_however_few_they_are(workspace):
    runtimes = []
    gc.disable()
    try:
        for number in range(4):
            release = deploy(make_agent(workspace, name=f"agent{number}", instructions="word " * 14_000))
            with in_workspace(workspace):
                runtimes.append(weakref.ref(load_release(release)))
            find_needs(Embed(), runtimes[-1]())
        assert [runtime() is not None for runtime in runtimes] == [False, False, True, True]
    finally:
        gc.enable()


def test_a_draft_is_read_again_only_after_an_edit(api, workspace, model_server):
    make_agent(workspace, tool := make_tool(workspace, function_entry("find", "https://a.example/")))
    model_server.script(*[says("Hello.")] * 3)
    chat = api.start(environment="draft")
    chat.send("Hi")
    with CaptureQueriesContext(connection) as queries:
        chat.send("Hi")
    assert not [query for query in queries if "tools_toolcommand" in query["sql"]]
    make_tool(workspace, function_entry("seek", "https://a.example/"), tool=tool)
    chat.send("Hi")
    assert list(model_server.last_tools) == ["seek"]
