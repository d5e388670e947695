import json
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.checks.models import CheckRun
from apps.checks.runs import KEPT_RUNS, MAX_UNFINISHED_RUNS
from apps.sessions.models import Turn, Visitor
from tests.checks.conftest import add_check, order_check
from tests.support.api_client import ApiClient
from tests.support.building import deploy
from tests.support.model_server import calls, fails, says
from tests.support.use_cases import save_agent, switch_command

RUNS = "agents/support/check-runs/"


@pytest.fixture
def run(api, run_jobs):
    def run(**body):
        queued = api("POST", RUNS, body, expect=202)
        assert queued["status"] == "queued"
        run_jobs()
        return api("GET", f"{RUNS}{queued['id']}/")

    return run


def test_a_saved_conversation_replays_without_a_request(api, agent, run, model_server, customer_api):
    deploy(agent)
    customer_api.answer("GET", "/orders/42", {"status": "packed"})
    script = [calls("orderStatus", id="42"), says("Packed."), calls("cancelOrder", id="42"), says("Cancelled.")]
    model_server.script(*script, *script)
    fixed = {"x-tool-parameters": {"api_call:orderStatus": {"region": "eu"}}}
    chat = api.start(visitor={"id": "ada", "metadata": fixed}, metadata={"plan": "gold"}, time_zone="Asia/Tokyo")
    chat.send("Where is order 42?")
    chat.confirm(chat.send("Cancel it."))

    check = api("POST", "agents/support/checks/from-session/", {"session": chat.session["id"]}, expect=201)
    assert (check["name"], check["metadata"]) == ("Where is order 42?", {"plan": "gold", **fixed})
    assert check["turns"][0]["calls"] == [
        {"command": "orderStatus", "arguments": {"id": "42", "region": "eu"}, "reply": {"status": "packed"}}
    ]
    Visitor.unscoped.all().delete()
    finished = run()
    assert (finished["status"], finished["counts"]) == ("passed", {"total": 1, "finished": 1, "passed": 1})
    assert "packed" in json.dumps(model_server.requests[-3]["messages"])
    assert [request.method for request in customer_api.received] == ["GET", "DELETE"]
    trace = api("GET", f"sessions/{finished['results'][0]['session']}/")
    assert (trace["channel"], trace["time_zone"]) == ("check", "Asia/Tokyo")


@pytest.mark.parametrize(
    ("script", "problems"),
    [
        ([calls("orderStatus", id="42", region="us"), says("It  SHIPPED.")], []),
        ([says("It shipped.")], ["Expected a call to orderStatus, and there was none."]),
        ([calls("orderStatus", id="7"), says("shipped")], ['Expected orderStatus to get id = "42", and it got "7".']),
        ([calls("orderStatus", id="42"), says("Who knows.")], ['Expected the answer to contain "shipped".']),
        (
            [calls("orderStatus", id="42") + calls("cancelOrder", id="42"), says("shipped")],
            ['Did not expect the call to cancelOrder with {"id": "42"}.'],
        ),
    ],
)
def test_a_result_says_what_differed(agent, run, model_server, customer_api, script, problems):
    add_check(agent, order_check())
    model_server.script(*script)
    [result] = run()["results"]
    assert (result["status"], result["problems"]) == ("failed" if problems else "passed", problems)
    assert customer_api.received == []


def test_calls_match_in_any_order_and_each_gets_its_own_reply(agent, run, model_server):
    expected = [
        {"command": "orderStatus", "arguments": {"region": "eu"}, "reply": "any European order"},
        {"command": "orderStatus", "arguments": {"id": 42}, "error": "The API is down."},
    ]
    add_check(agent, order_check(calls=expected, answer_contains=42))
    model_server.script(calls("orderStatus", id="42", region="eu") + calls("orderStatus", id="7", region="eu"))
    model_server.script(says("I cannot see 42."))
    assert run()["status"] == "passed"
    first, second = (m["content"] for m in model_server.requests[-1]["messages"] if m["role"] == "tool")
    assert "The API is down." in first
    assert "any European order" in second


def test_a_call_that_could_not_be_sent_does_not_pass(agent, run, model_server):
    skill = agent.skills.get(tool__name="orderStatus")
    skill.fixed_only = {"orderStatus": ["region"]}
    skill.save()
    add_check(agent, order_check(answer_contains=[]))
    model_server.script(calls("orderStatus", id="42"), says("Sorry."))
    [problem] = run()["results"][0]["problems"]
    assert problem.startswith("orderStatus could not be sent: orderStatus needs region")


def test_the_model_is_told_the_checks_own_date(agent, run, model_server):
    add_check(agent, order_check(calls=[], answer_contains=[]) | {"now": "2024-02-29T09:00"})
    model_server.script(says("Hello."))
    assert run()["status"] == "passed"
    assert "2024" in json.dumps(model_server.requests[0]["messages"])
    assert Turn.unscoped.get().created_at.year > 2024


def test_a_switched_off_command_is_still_checked(agent, run, model_server):
    add_check(agent, order_check())
    switch_command(agent=agent, skill="orderStatus", command="orderStatus", is_on=False, actor=None)
    model_server.script(calls("orderStatus", id="42"), says("It shipped."))
    assert run()["status"] == "passed"
    agent.refresh_from_db()
    assert agent.switched_off == ["orderStatus/orderStatus"]


def test_a_release_is_checked_as_it_was_published(agent, run, model_server):
    deploy(agent)
    save_agent(agent=agent, actor=None, instructions="You are a pirate.")
    add_check(agent, order_check(calls=[], answer_contains=[]))
    add_check(agent, order_check("other"))
    model_server.script(says("Hello."))
    assert run(version=1, checks=["order"])["status"] == "passed"
    assert "pirate" not in json.dumps(model_server.requests)


def test_a_broken_model_gives_no_verdict(agent, run, model_server):
    add_check(agent, order_check())
    model_server.otherwise = lambda body: fails(400)
    finished = run()
    assert (finished["status"], finished["results"][0]["status"]) == ("error", "error")


def test_a_draft_that_changed_gives_no_verdict(api, agent, run_jobs):
    add_check(agent, order_check())
    queued = api("POST", RUNS)
    save_agent(agent=agent, actor=None, instructions="You are a pirate.")
    run_jobs()
    finished = api("GET", f"{RUNS}{queued['id']}/")
    assert (finished["status"], finished["results"][0]["status"]) == ("error", "error")
    assert "changed while its checks ran" in finished["error"]


@pytest.mark.parametrize(("status", "words"), [("running", "The worker stopped"), ("queued", "No worker took")])
def test_a_run_without_a_worker_ends_visibly(api, agent, run_jobs, model_server, status, words):
    add_check(agent, order_check())
    api("POST", RUNS)
    CheckRun.unscoped.update(status=status, alive_at=timezone.now() - timedelta(hours=1))
    [ended] = api("GET", RUNS)["results"]
    assert (ended["status"], ended["counts"]["finished"]) == ("error", 1)
    assert words in ended["error"]
    run_jobs()
    assert model_server.requests == []


def test_a_run_in_a_slow_turn_is_not_taken_for_dead(api, agent, run, model_server):
    add_check(agent, order_check())
    model_server.script(says("Hello."))
    run()
    CheckRun.unscoped.update(status="running", alive_at=timezone.now() - timedelta(hours=1))
    assert api("GET", RUNS)["results"][0]["status"] == "running"


def test_old_runs_make_way(api, agent):
    add_check(agent, order_check())
    CheckRun.unscoped.bulk_create(
        CheckRun(workspace=agent.workspace, agent=agent, status="passed") for _ in range(KEPT_RUNS)
    )
    newest = api("POST", RUNS)
    assert (CheckRun.unscoped.count(), CheckRun.unscoped.first().pk) == (KEPT_RUNS, newest["id"])


def test_a_workspace_cannot_fill_the_queue(api, agent):
    add_check(agent, order_check())
    for _ in range(MAX_UNFINISHED_RUNS):
        api("POST", RUNS)
    assert api("POST", RUNS, expect=429)["error"]["code"] == "too_many_runs"


def test_listing_runs_takes_the_same_queries_for_one_and_many(api, agent, django_assert_num_queries):
    add_check(agent, order_check())
    for count in (1, 5):
        for _ in range(count):
            api("POST", RUNS)
        with django_assert_num_queries(6):
            api("GET", RUNS)


def test_checks_are_edited_through_the_api(api, agent, other_workspace):
    created = api("POST", "agents/support/checks/", order_check(), expect=201)
    path = f"agents/support/checks/{created['id']}/"
    assert api("POST", "agents/support/checks/", order_check(), expect=400)["error"]["field"] == "name"
    assert "now:" in api("PUT", path, order_check() | {"now": "today"}, expect=400)["error"]["message"]
    api("PUT", path, order_check("renamed"))
    assert [check["name"] for check in api("GET", "agents/support/checks/")["results"]] == ["renamed"]
    ApiClient(other_workspace)("GET", path, expect=404)
    api("DELETE", path, expect=204)
    assert api("POST", RUNS, expect=409)["error"]["code"] == "no_checks"
