"""Imports, Test, queued tasks and jobs are metered, and limits hold while Redis is down."""

import json
import shutil
import subprocess
import time

import pytest
from redis import Redis

from apps.core.concurrency import counters
from apps.sessions.models import Execution
from apps.sessions.tasks.executions import VISITOR_QUEUED_TASKS
from apps.tenants.metering import editing
from apps.tenants.metering.allowances import HOUR
from apps.tenants.models import Workspace
from config.celery import app
from tests.checks.conftest import add_check
from tests.dashboard.tools.pages import Editor, shop_document
from tests.support.api_client import ApiClient
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.jobs import take_jobs
from tests.support.model_server import calls, pause, says
from tests.support.processes import wait_for

pytestmark = pytest.mark.usefixtures("clock")

TASK = {"name": "greet", "steps": [{"prompt": "Say hello."}]}


@pytest.fixture
def agent(workspace, model_server):
    model_server.otherwise = lambda body: says("Hi.")
    deploy(agent := make_agent(workspace, tasks=[TASK]))
    return agent


def post_tool(api, name, **definition):
    return api.request("POST", "tools/", {"definition": {"name": name, **(definition or {"type": "function"})}})


def post_task(chat, **headers):
    return chat.api.request("POST", f"sessions/{chat.session['id']}/executions/", {"task": "greet"}, **headers)


def post_message(chat):
    return chat.api.request("POST", chat.turns, {"message": "Hi"})


def test_imports_share_an_hourly_budget_of_time(api, dashboard, other_workspace, customer_api, settings, clock):
    settings.WORKSPACE_IMPORT_SECONDS = 1
    document = shop_document(customer_api.url)
    customer_api.on("GET", "/slow.json", lambda _, handler: time.sleep(1) or handler.reply(document))
    editor = Editor(dashboard, "/w/acme/tools/~new/openapi/")
    assert "orderStatus" in editor.fill(source_url=f"{customer_api.url}/slow.json").press("fetch").actions

    refused = post_tool(api, "another")
    assert (refused.status_code, refused["Retry-After"]) == (429, str(HOUR - 10))
    assert "1 seconds an hour for importing" in refused.text
    assert api.request("POST", "apply/", {"file": {"workspace": "acme"}}).status_code == 429
    assert editor.post("fetch").status_code == 429
    assert len(customer_api.received) == 1

    assert api.request("GET", "tools/").status_code == 200
    assert post_tool(ApiClient(other_workspace), "theirs").status_code == 201
    clock.now += HOUR
    assert post_tool(api, "another").status_code == 201


@pytest.mark.django_db(transaction=True)
def test_an_import_under_way_counts_for_a_minute_until_it_ends(api, dashboard, customer_api, settings, in_background):
    settings.WORKSPACE_IMPORT_SECONDS = 60
    gate = pause()
    customer_api.on("GET", "/a.json", lambda _, handler: gate.hold(handler) or handler.reply(shop_document("")))
    editor = Editor(dashboard, "/w/acme/tools/~new/openapi/").fill(source_url=f"{customer_api.url}/a.json")
    fetching = in_background(editor.post, "fetch")
    assert gate.reached.wait(10)
    assert post_tool(api, "another").status_code == 429
    gate.release()
    assert fetching.result().status_code == 200
    assert post_tool(api, "another").status_code == 201


@pytest.mark.parametrize("limit", ["messages", "tests"])
def test_pressing_test_is_limited(dashboard, workspace, customer_api, monkeypatch, clock, limit):
    if limit == "tests":
        monkeypatch.setattr(editing, "TESTS_PER_MINUTE", 2)
    else:
        Workspace.objects.update(quota_turns_per_minute=2, quota_concurrent_turns=1)
    make_tool(workspace, function_entry("weather", customer_api.url))
    editor = Editor(dashboard, "/w/acme/functions/weather/")
    assert f"limit of 2 {limit} a minute" in editor.press("test").press("test").press("test").html
    assert len(customer_api.received) == 2
    clock.now += 60
    editor.press("test")
    assert len(customer_api.received) == 3


def test_testing_a_hosted_model_is_limited(dashboard, model_server, settings, monkeypatch):
    monkeypatch.setattr(editing, "TESTS_PER_MINUTE", 1)
    settings.ALLOWED_NETWORKS = [model_server.address]
    model_server.otherwise = lambda body: calls("get_order", order="A17")
    form = {"name": "big", "base_url": model_server.url, "model_id": "big-1", "protocol": "chat", "test": ""}
    pages = [dashboard.post("/w/acme/models/new/", form).text for _ in range(2)]
    assert ["1 tests a minute" in page for page in pages] == [False, True]


def test_a_task_counts_as_one_message_when_it_is_queued(api, agent, run_jobs):
    Workspace.objects.update(visitor_turns_per_minute=2)
    chat = api.start(visitor={"id": "ann"})
    statuses = [post_task(chat, Idempotency_Key=key).status_code for key in "abca"]
    assert statuses == [201, 201, 429, 201]
    run_jobs()
    assert [execution.status for execution in Execution.unscoped.all()] == ["completed"] * 2


def test_no_task_is_queued_on_a_spent_budget(api, agent):
    Workspace.objects.update(daily_tokens=100)
    (chat := api.start()).send("Hi")
    assert "today's budget" in post_task(chat).text


def test_a_queue_has_a_length_for_each_visitor_and_workspace(api, agent, run_jobs, settings):
    settings.WORKSPACE_QUEUED_TASKS = VISITOR_QUEUED_TASKS + 1
    ann, bob = (api.start(visitor={"id": name}) for name in ("ann", "bob"))
    assert {post_task(ann).status_code for _ in range(VISITOR_QUEUED_TASKS)} == {201}
    assert "You have reached the limit of 20 tasks" in post_task(ann).text
    assert post_task(bob).status_code == 201
    assert "This workspace has reached the limit of 21 tasks" in post_task(bob).text
    run_jobs()
    assert post_task(ann).status_code == 201


def test_suggested_examples_are_paid_from_the_workspaces_budget(dashboard, workspace, model_server, run_jobs):
    Workspace.objects.update(daily_tokens=100)
    document = json.dumps(shop_document("https://shop.example"))
    make_tool(workspace, {"name": "shop", "openapi": {"document": document}})
    model_server.otherwise = lambda body: says("Where is my order?")
    assert dashboard.post("/w/acme/tools/shop/commands/~examples/").status_code == 302
    run_jobs()
    assert len(model_server.requests) == 1
    assert dashboard.post("/w/acme/tools/shop/commands/~examples/").status_code == 429


@pytest.mark.django_db(transaction=True)
def test_a_workspaces_slow_jobs_leave_threads_for_the_others(
    api, agent, other_workspace, model_server, run_jobs, in_background
):
    add_check(agent, {"name": "Greets", "turns": [{"message": "Hi"}]})
    deploy(make_agent(other_workspace, tasks=[TASK]))
    model_server.script((gate := pause()) + says("Hi."))
    run = api("POST", "agents/support/check-runs/", {})
    [(name, arguments, _)] = take_jobs()
    checking = in_background(app.tasks[name].apply, arguments, throw=True)
    assert gate.reached.wait(10)

    post_task(api.start())
    post_task(ApiClient(other_workspace).start())
    run_jobs()
    statuses = Execution.unscoped.order_by("pk").values_list("status", flat=True)
    assert list(statuses.all()) == ["queued", "completed"]
    gate.release()
    checking.result()
    run_jobs()
    assert list(statuses.all()) == ["completed", "completed"]
    assert api("GET", f"agents/support/check-runs/{run['id']}/")["status"] == "passed"


class OwnRedis:
    def __init__(self, folder):
        self.socket = folder / "redis"
        self.url = f"unix://{self.socket}"
        self.command = ["redis-server", "--port", "0", "--unixsocket", self.socket, "--dir", folder, "--save", "999 1"]

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        wait_for(self.socket.exists)
        with Redis.from_url(self.url) as redis:
            wait_for(lambda: not redis.info("persistence")["loading"])

    def stop(self):
        """It saves its data first."""
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def redis(settings, tmp_path_factory, monkeypatch):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed.")
    monkeypatch.setattr(counters, "RETRY_REDIS_SECONDS", 0)
    (redis := OwnRedis(tmp_path_factory.mktemp("r"))).start()
    settings.REDIS_URL = redis.url
    yield redis
    redis.stop()


def test_limits_hold_while_redis_is_down(api, agent, redis):
    Workspace.objects.update(visitor_turns_per_minute=3)
    ann, bob = (api.start(visitor={"id": name}) for name in ("ann", "bob"))
    assert post_message(ann).status_code == 200
    redis.stop()
    assert [post_message(ann).status_code for _ in range(3)] == [200, 200, 429]
    assert post_message(bob).status_code == 200


def test_what_was_used_in_an_outage_still_counts_after_it(api, agent, redis):
    Workspace.objects.update(daily_tokens=300, quota_concurrent_turns=1)
    chat = api.start()
    assert post_message(chat).status_code == 200
    redis.stop()
    assert post_message(chat).status_code == 200
    redis.start()
    assert [post_message(chat).status_code for _ in range(2)] == [200, 429]
    with Redis.from_url(redis.url) as other_process:
        assert other_process.mget(other_process.keys("*:tokens:*")) == [b"330"]


def test_a_redis_that_hangs_holds_up_one_request_and_not_each(api, agent, redis, monkeypatch, settings):
    monkeypatch.setattr(counters, "RETRY_REDIS_SECONDS", 60)
    settings.REDIS_TIMEOUTS = {"socket_timeout": 0.3}
    chat = api.start()
    with Redis.from_url(redis.url) as operator:
        operator.client_pause(60_000, all=False)
        assert {post_message(chat).status_code for _ in range(5)} == {200}
        operator.client_unpause()
        # The operator's, and that of the one request which found out.
        assert operator.info("stats")["total_connections_received"] <= 4
