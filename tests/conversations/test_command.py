"""`python -m benchmarks conversations`, on a scripted model."""

import json

import pytest

from benchmarks.conversations import main
from benchmarks.conversations.scripts import load_scripts
from tests.support.api_server import ApiServer
from tests.support.model_server import calls, says


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("CALLBOARD_MODEL_STRATEGY", "native")
    monkeypatch.setenv("CALLBOARD_USE_EMBEDDINGS", "false")

    def run(*arguments, status=0):
        assert main([*arguments, "--json", str(tmp_path / "out.json")]) == status, capsys.readouterr()
        return capsys.readouterr().out, json.loads((tmp_path / "out.json").read_text())

    return run


@pytest.fixture
def plain_model():
    """A model that does not stream. It gives the messages in `replies`, and then "OK"."""
    server = ApiServer()
    server.replies = []
    server.answer("GET", "/v1/models", {"data": [{"id": "scripted"}]})

    def reply(request, handler):
        message = server.replies.pop(0) if server.replies else {"content": "OK"}
        handler.reply({"choices": [{"index": 0, "message": {"role": "assistant", **message}}]})

    server.on("POST", "/v1/chat/completions", reply)
    server.options = ("--contenders", "loop", "--model-url", f"{server.url}/v1")
    yield server
    server.stop()


def test_callboard_is_run_as_a_process_and_its_cards_are_decided(run, model_server):
    model_server.script(
        says("What is your reference?"),
        calls("cancelBooking", reference="HB-48377"),
        says("It is cancelled."),
        says("You are welcome."),
        calls("listExtras"),
        calls("addExtra", reference="HB-48725", extra_id="EX-2"),
        says("I have not added it."),
    )

    output, figures = run("--only", "cancel-booking", "add-transfer", "--model-url", model_server.url, "--show")

    callboard = figures["contenders"]["callboard"]
    assert [(outcome["name"], outcome["fault_kinds"]) for outcome in callboard["outcomes"]] == [
        ("cancel-booking", []),
        ("add-transfer", ["unmet", "wrong write"]),
    ]
    assert (callboard["right"], callboard["wrong_write"], callboard["untrue"]) == (1, 1, 0)
    assert callboard["ready_seconds"] > 0 < callboard["median_turn_seconds"]
    assert "call   cancelBooking(reference='HB-48377') -> 200" in output
    assert "wrong write: offered addExtra(reference='HB-48725', extra_id='EX-2')" in output


def test_the_loop_makes_listed_calls_and_those_left_in_the_text(run, plain_model):
    write = {"name": "addExtra", "arguments": {"reference": "HB-48725", "extra_id": "EX-5"}}
    plain_model.replies += [
        {"tool_calls": [{"id": "a", "type": "function", "function": {"name": "listExtras", "arguments": "{}"}}]},
        {"content": "<tool_call>{broken</tool_call>"},
        {"content": f"<tool_call>\n{json.dumps(write)}\n</tool_call>"},
        {"content": "I have added it, for €58."},
    ]

    _, figures = run("--only", "add-transfer", *plain_model.options)

    assert figures["contenders"]["loop"]["right"] == 1
    results = [message["content"] for message in plain_model.last.json["messages"] if message["role"] == "tool"]
    assert ["Airport transfer" in results[0], results[1][:6], "HB-48725" in results[2]] == [True, "Error:", True]
    assert len(plain_model.last.json["tools"]) == 12


def test_an_unseen_conversation_is_told_only_when_asked_for(run, plain_model):
    script = next(script for script in load_scripts() if (script.half, script.api) == ("unseen", "hotel"))
    options = ("--half", "unseen", "--only", script.name, *plain_model.options)

    hidden, shown = run(*options, "--show"), run(*options, "--show-unseen")

    assert [script.steps[0].say in str(part) for part in (*hidden, *shown)] == [False, False, True, True]


def test_an_api_or_a_baseline_that_is_missing_is_reported_as_not_run(run, plain_model, tmp_path):
    missing = ("--gitea", str(tmp_path / "gitea"), "--baseline", str(tmp_path), "--contenders", "baseline", "loop")

    output, figures = run("--only", "who-is-assigned", "check-booking", *plain_model.options, *missing, status=1)

    assert list(figures["not_run"]) == ["gitea", "baseline"]
    assert figures["contenders"]["loop"]["conversations"] == 1
    assert "gitea was not run." in output


def test_a_name_that_no_conversation_has_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["--only", "check-boking"])

    assert "is named check-boking" in capsys.readouterr().err
