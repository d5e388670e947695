from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.core.errors import Refused
from apps.sessions.models import Turn
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, fails, says


@pytest.fixture
def agent(workspace, customer_api):
    lookup = make_tool(workspace, function_entry("lookup", f"{customer_api.url}/orders/{{id}}", id="integer"))
    cancel = make_tool(workspace, function_entry("cancel", f"{customer_api.url}/cancel", method="POST", id="integer"))
    deploy(agent := make_agent(workspace, lookup, cancel))
    return agent


@pytest.fixture
def chat(agent, model_server, monkeypatch, capsys):
    def chat(*arguments, typed="", name="acme/support"):
        monkeypatch.setattr("sys.stdin", StringIO(typed))
        call_command("chat", name, *arguments)
        return capsys.readouterr()

    return chat


def test_the_answer_is_on_standard_output_and_calls_on_standard_error(chat, model_server, customer_api):
    model_server.script(calls("lookup", id=42), says("It has shipped."))
    output = chat("Where is order 42?")
    assert output.out == "It has shipped.\n"
    assert 'lookup {"id": 42}' in output.err
    assert f"GET {customer_api.url}/orders/42 200" in output.err


@pytest.mark.parametrize(("typed", "sent"), [("y\n", 1), (" YES \r\n", 1), ("n\n", 0), ("\n", 0), ("yes, but\n", 0)])
def test_a_write_is_sent_only_after_a_yes(chat, model_server, customer_api, typed, sent):
    model_server.script(calls("cancel", id=42), says("All right."))
    output = chat("Cancel order 42", typed=typed)
    assert output.err.index('cancel {"id": 42}') < output.err.index("[y/N]")
    assert len(customer_api.received) == sent


def test_a_write_fails_when_nobody_is_there_to_approve_it(chat, model_server, customer_api):
    model_server.script(calls("cancel", id=42))
    with pytest.raises(Refused, match="nothing was sent"):
        chat("Cancel order 42")
    assert not customer_api.received


def test_lines_of_input_are_one_conversation_that_outlives_a_failed_turn(chat, model_server, capsys):
    model_server.script(says("Hi."), fails(400), says("Still here."))
    with pytest.raises(Refused, match="without an answer: 1"):
        chat(typed="Hello\n\nAnd?\nAgain\n")
    assert capsys.readouterr().out == "Hi.\nStill here.\n"
    assert "Hello" in str(model_server.requests[-1]["messages"])


def test_an_answer_cannot_control_the_terminal(chat, model_server):
    model_server.script(says("Fine.\x1b[J\r\x07"))
    assert chat("Hello").out == "Fine.[J\n"


def test_ctrl_c_ends_the_turn_as_stopped(chat, model_server, monkeypatch):
    def interrupt(text):
        raise KeyboardInterrupt

    model_server.script(says("One two three."))
    monkeypatch.setattr("sys.stdout.write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        chat("Hello")
    assert list(Turn.unscoped.values_list("status", "error_code")) == [("failed", "stopped")]


def test_the_environment_can_be_chosen(chat, model_server):
    model_server.script(says("Hi."))
    chat("Hello", "--environment", "draft")
    assert Turn.unscoped.get().session.environment == "draft"
    with pytest.raises(Refused, match="not deployed to staging"):
        chat("Hello", "--environment", "staging")


@pytest.mark.parametrize(
    ("name", "message"), [("support", "WORKSPACE/AGENT"), ("acme/x", "no agent named x"), ("x/support", "no workspace")]
)
def test_a_wrong_name_is_explained(chat, name, message):
    with pytest.raises((Refused, CommandError), match=message):
        chat("Hello", name=name)
