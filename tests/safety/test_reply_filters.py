"""What a command's JMESPath leaves out never reaches the model, whatever the reply and whoever ran the command."""

import pytest

from tests.sessions.test_system_tools import system_entry
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says

RECORD = '{"status": "sent", "margin": "HIDDEN"%s}'


@pytest.fixture
def ask(api, workspace, model_server):
    def ask(entry, *, result=None, **session):
        deploy(make_agent(workspace, make_tool(workspace, entry | {"result_path": "{status: status}"})))
        model_server.script(calls(entry["name"]), says("I looked."))
        chat = api.start(**session)
        turn = chat.send("Where is it?")
        if result is not None:
            turn = api("POST", f"{chat.turns}{turn['id']}/result/", {"call": turn["calls"][0]["id"], "result": result})
        assert turn["answer"] == "I looked."
        assert "HIDDEN" not in str(model_server.requests) + str(turn)
        return turn["calls"][0]

    return ask


@pytest.fixture
def ask_api(ask, customer_api):
    def ask_api(body, status=200, media_type="application/json"):
        body = body.encode() if isinstance(body, str) else body
        customer_api.answer("GET", "/", body, status=status, headers={"Content-Type": media_type})
        return ask(function_entry("get_order", customer_api.url))

    return ask_api


@pytest.mark.parametrize("note", [r"\ud83d", r"\uDE00\ud83d", r"\\\ud83d\ud83d\ude00"])
def test_json_with_half_an_emoji_is_filtered(ask_api, note):
    assert ask_api(RECORD % f', "note": "{note}"')["result"] == {"status": "sent"}


def test_only_the_half_emoji_is_replaced(ask_api):
    assert ask_api(r'{"status": "\ud83d\ude00 \\ud83d \ud83d"}')["result"] == {"status": "😀 \\ud83d \ufffd"}


@pytest.mark.parametrize(
    ("body", "media_type"),
    [
        (RECORD % ', "n": NaN', "application/json"),
        (RECORD % f', "n": {"[" * 150}{"]" * 150}', "application/json"),
        ((RECORD % "")[:-1], "application/json"),
        (f"{RECORD % ''}\n{RECORD % ''}", "application/x-ndjson"),
        ("<order><margin>HIDDEN</margin></order>", "application/xml"),
        ("status,margin\nsent,HIDDEN", "text/csv"),
    ],
    ids=["NaN", "deep", "cut", "lines", "XML", "CSV"],
)
def test_a_reply_that_the_filter_cannot_read_is_withheld(ask_api, body, media_type):
    call = ask_api(body, media_type=media_type)
    assert call["status"] == "done"
    assert "withheld" in call["result"]


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (RECORD % ', "message": "Changed meanwhile"', {"message": "Changed meanwhile"}),
        ({"error": {"type": "stale", "order": {"margin": "HIDDEN"}}}, {"error": {"type": "stale"}}),
        ({"errors": {"email": ["is taken"]}}, {"errors": {"email": ["is taken"]}}),
        ("No such order", "No such order"),
        (RECORD % "", None),
        (RECORD % ', "n": NaN', None),
    ],
)
def test_of_a_refusal_only_its_words_are_shown(ask_api, body, shown):
    call = ask_api(body, status=409)
    assert (call["result"], call["error"]) == (shown, "The API answered 409 Conflict.")


@pytest.mark.parametrize("result", [{"status": "sent", "margin": "HIDDEN"}, RECORD % ""], ids=["value", "text"])
def test_the_result_of_a_clients_function_is_filtered(ask, result):
    assert ask({"name": "get_basket", "type": "function"}, result=result)["result"] == {"status": "sent"}


def test_the_result_of_a_system_tool_is_filtered(ask):
    call = ask(system_entry("session/get"), metadata={"status": "sent", "margin": "HIDDEN"})
    assert call["result"] == {"status": "sent"}
