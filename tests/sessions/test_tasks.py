from datetime import timedelta

import pytest
from django.utils import timezone

from apps.core.errors import Refused
from apps.sessions.jobs import execute, remove_expired, sweep_turns
from apps.sessions.models import Execution, Session, Turn
from apps.tenants.models import Workspace
from tests.sessions.test_system_tools import system_entry
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, fails, says
from tests.support.use_cases import save_agent, switch_command

CHASE = {
    "name": "chase",
    "description": "Asks the warehouse about an order.",
    "input": {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]},
    "steps": [
        {"command": "lookup_order", "arguments": {"region": "eu"}, "arguments_from": {"order_id": "input.order"}},
        {"prompt": "Write one line for the warehouse."},
        {"command": "notify", "arguments_from": {"text": "last", "depot": "steps[0].depot"}},
    ],
}


@pytest.fixture
def agent(workspace, customer_api, model_server):
    url = customer_api.url
    entries = [
        function_entry("lookup_order", f"{url}/orders/{{order_id}}", order_id="integer", region="string"),
        function_entry("notify", f"{url}/notes", method="POST", text="string", depot="string")
        | {"approval": "pre_approved"},
        function_entry("refund", f"{url}/refunds", method="POST"),
        system_entry("task/list"),
        system_entry("task/execution/create", approval="pre_approved"),
        system_entry("task/execution/get"),
    ]
    customer_api.answer("GET", "/orders/7", {"depot": "north"})
    deploy(agent := make_agent(workspace, *(make_tool(workspace, entry) for entry in entries), tasks=[CHASE]))
    return agent


def start(chat, **options):
    path = f"sessions/{chat.session['id']}/executions/"
    execution = chat.api("POST", path, {"task": "chase", "input": {"order": 7}}, **options)
    return lambda: chat.api("GET", f"{path}{execution['id']}/")


def test_a_task_started_in_a_chat_runs_its_steps_in_the_worker(chat, api, model_server, customer_api, run_jobs):
    model_server.script(calls("task_execution_create", task="chase", input={"order": 7}), says("Started."))
    started = chat.send("Please chase order 7")["calls"][0]["result"]
    assert (started["status"], customer_api.received) == ("queued", [])

    model_server.script(says("Order 7 is late."))
    run_jobs()
    assert "north" in str(model_server.requests[-1]["messages"])
    assert customer_api.last.json == {"text": "Order 7 is late.", "depot": "north"}

    model_server.script(calls("task_execution_get", execution_id=started["id"]), says("Done."))
    state = chat.send(f"How is {started['id']} going?")["calls"][0]["result"]
    assert (state["status"], state["output"]) == ("completed", '{"ok":true}')
    [turn] = api("GET", f"sessions/{Execution.unscoped.get().session_id}/turns/")["results"]
    assert [call["command"] for call in turn["calls"]] == ["lookup_order", "notify"]


def test_a_task_keeps_the_sessions_fixed_arguments(api, agent, model_server, customer_api, run_jobs):
    start(api.start(metadata={"x-tool-parameters": {"api_call:lookup_order": {"region": "us"}}}))
    model_server.script(says("Late."))
    run_jobs()
    assert customer_api.received[0].query == [("region", "us")]


def test_an_execution_has_its_own_status_and_step(chat, model_server, customer_api, run_jobs):
    read = start(chat)
    assert (read()["status"], read()["step"]) == ("queued", 0)
    model_server.script(fails())
    run_jobs()
    assert (read()["status"], read()["step"]) == ("failed", 2)


def test_a_task_does_not_run_again_once_retention_has_taken_its_turn(
    chat, dashboard, model_server, customer_api, run_jobs
):
    start(chat)
    model_server.otherwise = lambda body: says("Late.")
    run_jobs()
    own = Execution.unscoped.get().session_id
    replay = dashboard.post(f"/w/acme/sessions/{own}/replay/").url
    dashboard.post(replay, {"number": 1})
    dashboard.post("/w/acme/limits/", {"retention_days": 30})
    for rows in (Session.unscoped.exclude(channel="check"), Turn.unscoped.filter(session=own), Execution.unscoped):
        rows.update(created_at=timezone.now() - timedelta(days=31))
    remove_expired()
    sweep_turns()
    run_jobs()
    assert [request.path for request in customer_api.received] == ["/orders/7", "/notes"]
    assert not Turn.unscoped.exists()


def test_a_task_that_a_limit_holds_back_runs_once_there_is_room(chat, workspace, model_server, run_jobs):
    read = start(chat)
    model_server.otherwise = lambda body: says("Late.")
    Workspace.objects.update(is_suspended=True)
    run_jobs()
    Workspace.objects.update(is_suspended=False)
    assert read()["status"] == "queued"
    Execution.unscoped.update(created_at=timezone.now() - timedelta(minutes=5))
    sweep_turns()
    run_jobs()
    assert read()["status"] == "completed"


def test_a_failed_step_ends_the_task(chat, customer_api, run_jobs):
    customer_api.answer("GET", "/orders/7", status=503)
    read = start(chat)
    run_jobs()
    assert (read()["status"], len(customer_api.received)) == ("failed", 1)
    assert "Step 1, lookup_order" in read()["error"]


def test_a_task_cannot_use_a_command_that_is_switched_off(chat, agent, customer_api, run_jobs):
    switch_command(agent=agent, skill="lookup_order", command="lookup_order", is_on=False, actor=None)
    read = start(chat)
    run_jobs()
    assert (read()["status"], customer_api.received) == ("failed", [])


def test_a_message_delivered_twice_repeats_no_write(chat, model_server, customer_api, run_jobs):
    start(chat)
    model_server.script(says("Late."))
    run_jobs()
    execute(Execution.unscoped.get().pk)
    assert [request.method for request in customer_api.received] == ["GET", "POST"]


def test_an_execution_whose_message_was_lost_is_queued_again(chat, model_server, run_jobs):
    own = Session.unscoped.get()
    Execution.unscoped.create(session=own, task="chase", input={"order": 7})
    Execution.unscoped.update(created_at=timezone.now() - timedelta(minutes=6))
    model_server.script(says("Late."))
    sweep_turns()
    run_jobs()
    assert own.turns.get().status == "completed"


def test_a_visitor_cannot_read_anothers_execution(chat, api, model_server):
    execution_id = start(chat)()["id"]
    model_server.script(calls("task_execution_get", execution_id=execution_id), says("No."))
    assert not api.start().send(f"How is {execution_id} going?")["calls"][0]["ok"]


def test_deleting_the_conversation_deletes_its_executions(chat, api):
    start(chat)
    api("DELETE", f"sessions/{chat.session['id']}/")
    assert not Session.unscoped.exists()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"command": "refund"}, "cannot wait for approval"),
        ({"command": "nope"}, "no command named nope"),
        ({"command": "notify", "arguments": {"txt": "x"}}, "no argument named txt"),
        ({"command": "notify", "arguments_from": {"text": "last["}}, "JMESPath"),
        ({"command": "notify", "prompt": "Both"}, "either"),
        ({"comand": "notify"}, "unknown field `comand`"),
    ],
)
def test_a_task_that_could_not_run_is_refused_when_saved(agent, step, cause):
    with pytest.raises(Refused, match=cause):
        save_agent(agent=agent, actor=None, tasks=[{"name": "bad", "steps": [step]}])
