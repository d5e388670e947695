import subprocess
import sys
import time

import pytest
from django.conf import settings as site_settings

from apps.core.concurrency.counters import Addition, add_to_counters, open_redis
from apps.sessions.models import Turn
from apps.sessions.starting import find_session
from apps.sessions.turns.accepting import accept_message
from apps.tenants.metering.allowances import DAY, RUNNING_PERIOD
from apps.tenants.models import Workspace
from tests.support.api_client import ApiClient
from tests.support.building import deploy, make_agent
from tests.support.model_server import says


@pytest.fixture(autouse=True)
def answering(clock, model_server):
    model_server.otherwise = lambda body: says("Hi.")


def send(chat):
    return chat.api.request("POST", chat.turns, {"message": "hello"})


def test_a_visitor_past_their_rate_is_told_when_to_retry_and_others_go_on(api, agent, clock, model_server):
    Workspace.objects.update(visitor_turns_per_minute=2, quota_turns_per_minute=3)
    statuses = [send(api.start(visitor={"id": "ann"})) for _ in range(5)]
    assert [response.status_code for response in statuses] == [200, 200, 429, 429, 429]
    assert statuses[-1]["Retry-After"] == "50"
    assert "2 messages a minute" in statuses[-1].json()["error"]["message"]
    assert len(model_server.requests) == Turn.unscoped.count() == 2

    assert send(api.start(visitor={"id": "bob"})).status_code == 200
    clock.now += 50
    assert send(api.start(visitor={"id": "ann"})).status_code == 200


def test_each_key_has_its_own_rate(api, agent, workspace):
    Workspace.objects.update(key_turns_per_minute=1)
    chats = api.start(), api.start(), ApiClient(workspace).start()
    assert [send(chat).status_code for chat in chats] == [200, 429, 200]


def test_one_workspace_at_its_quota_does_not_hold_up_another(chat, other_workspace, settings):
    settings.WORKSPACE_TURNS_PER_MINUTE = 1
    deploy(make_agent(other_workspace))
    assert [send(each).status_code for each in (chat, chat, ApiClient(other_workspace).start())] == [200, 429, 200]


@pytest.mark.parametrize("budget", ["visitor_daily_tokens", "key_daily_tokens", "daily_tokens", "quota_daily_tokens"])
def test_a_spent_token_budget_refuses_until_midnight(api, agent, clock, budget):
    Workspace.objects.update(**{budget: 200})
    chat = api.start(visitor={"id": "ann"})
    responses = [send(chat) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    clock.now += int(responses[-1]["Retry-After"])
    assert clock.now % DAY == 0
    assert send(chat).status_code == 200


def test_running_turns_count_until_they_end_or_are_long_lost(api, chat, workspace, clock):
    Workspace.objects.update(quota_concurrent_turns=1)
    assert [send(chat).status_code for _ in range(2)] == [200, 200]

    accept_message(session=find_session(workspace.pk, api.start().session["id"]), message="Never finished")
    clock.now += RUNNING_PERIOD
    assert "1 answers at a time" in send(chat).json()["error"]["message"]
    clock.now += RUNNING_PERIOD
    assert send(chat).status_code == 200


def test_a_burst_of_requests_is_still_counted_in_redis(settings):
    if not settings.REDIS_URL:
        pytest.skip("REDIS_URL is not set.")
    pool = open_redis(settings.REDIS_URL).connection_pool
    busy = [pool.get_connection() for _ in range(150)]
    totals = add_to_counters([Addition(f"burst {site_settings.DATA_DIR}", 2, int(time.time()) + 60)])
    for connection in busy:
        connection.disconnect()
        pool.release(connection)
    assert totals == [2]


def test_counters_are_shared_between_processes(settings):
    settings.CACHES = {"default": settings.CACHES["default"] | {"KEY_PREFIX": ""}}
    addition = Addition(f"shared {site_settings.DATA_DIR}", 2, int(time.time()) + 60)
    code = f"from apps.core.concurrency.counters import *; add_to_counters([{addition!r}])"
    subprocess.run([sys.executable, "manage.py", "shell", "-c", code], cwd=site_settings.BASE_DIR, check=True)
    assert add_to_counters([addition]) == [4]
