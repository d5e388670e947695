import pytest

from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import calls, says

SEND_TEXT = {
    "name": "send_text",
    "description": "Sends a text message.",
    "parameters": {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]},
}


@pytest.fixture
def chat(api, workspace, model_server):
    deploy(make_agent(workspace, make_tool(workspace, SEND_TEXT)))
    model_server.otherwise = lambda body: says("Done.")
    return api.start()


def give(chat, turn, index=0, *, expect=200, **body):
    body = {"call": turn["calls"][index]["id"], **body}
    return chat.api("POST", f"{chat.turns}{turn['id']}/result/", body, expect=expect)


def test_the_turn_waits_for_the_client_and_goes_on_with_its_result(chat, model_server):
    model_server.script(calls("send_text", to="555"))
    waiting = chat.send("Text 555")
    assert (waiting["status"], waiting["calls"][0]["arguments"]) == ("needs_client_result", {"to": "555"})

    turn = give(chat, waiting, result={"delivery": "queued"})

    assert (turn["status"], turn["answer"], turn["calls"][0]["ok"]) == ("completed", "Done.", True)
    assert "queued" in model_server.last_tool_result
    give(chat, waiting, result="again", expect=409)


def test_the_turn_waits_for_every_function_of_the_round(chat, model_server):
    model_server.script(calls("send_text", to="555") + calls("send_text", to="556"))
    waiting = chat.send("Text 555 and 556")
    assert give(chat, waiting, 1, error="No signal.")["status"] == "needs_client_result"
    assert give(chat, waiting, 1, expect=409)["error"]["code"] == "unknown_call"
    assert [call["status"] for call in give(chat, waiting, 0)["calls"]] == ["done", "failed"]
