"""A conversation is stored once, as messages."""

import json

import pytest

from apps.core.fields import write_json
from apps.sessions.models import Call, Turn
from apps.sessions.turns import history
from tests.support.model_server import calls, says


def list_messages(chat):
    return chat.api("GET", f"sessions/{chat.session['id']}/messages/")["results"]


def test_messages_are_listed_oldest_first_with_their_authors_and_parts(chat, model_server):
    model_server.script(says("Hi."), calls("refund", order_id=42))
    first = chat.send("Hello")
    chat.send("Refund 42")
    messages = list_messages(chat)
    assert [(m["author"], m["text"]) for m in messages] == [
        ("visitor", "Hello"),
        ("bot", "Hi."),
        ("visitor", "Refund 42"),
    ]
    assert (messages[1]["parts"], messages[1]["turn"]) == ([{"type": "text", "text": "Hi."}], first["id"])


def test_an_answer_that_paused_is_one_message(chat, model_server):
    model_server.script(says("One moment.") + calls("refund", order_id=42), says("Done."))
    chat.confirm(chat.send("Refund 42"))
    assert [m["text"] for m in list_messages(chat)] == ["Refund 42", "One moment.\n\nDone."]


@pytest.mark.parametrize("strategy", ["native", "staged"])
def test_a_trace_refers_to_earlier_turns_and_holds_no_copy(chat, model_server, customer_api, settings, strategy):
    customer_api.answer("GET", "/weather", {"sky": "purple"})
    model_server.script(calls("get_weather", city="Oslo"), says("A strange colour."))
    chat.send("My secret is marzipan. Weather in Oslo?")
    settings.MODEL_STRATEGY = strategy
    model_server.otherwise = lambda body: says("Question: What?")
    chat.send("Could you say that again?")

    assert all(word in json.dumps(model_server.requests[-1]) for word in ("marzipan", "purple", "strange"))
    stages = json.dumps(Turn.unscoped.get(number=2).stages)
    assert [word in stages for word in ("marzipan", "purple", "strange", "[Turn 1]", "again")] == [0, 0, 0, 1, 1]


def test_the_model_is_reminded_of_the_last_twelve_turns(chat, model_server):
    model_server.otherwise = lambda body: says("Yes.")
    for number in range(15):
        chat.send(f"Message {number}")
    said = [m["content"] for m in model_server.requests[-1]["messages"] if m["role"] == "user"]
    assert said == [f"Message {number}" for number in range(2, 15)]


@pytest.mark.parametrize("filler", ["x" * 100, "ж" * 20], ids=["ascii", "cyrillic"])
def test_a_huge_past_result_keeps_both_its_ends_and_its_length(chat, model_server, customer_api, filler):
    customer_api.answer("GET", "/weather", ["first", *[filler] * 2000, "last"])
    model_server.script(calls("get_weather", city="Oslo"), says("Much."), says("Yes."))
    chat.send("Weather in Oslo?")
    chat.send("Really?")
    told = model_server.last_tool_result
    assert all(text in told for text in ("shown in part", '["first"', "of 2002 left out", '"last"]'))
    assert len(write_json(Call.unscoped.get().short_result)) < history.REMEMBERED_CHARACTERS * 1.1


def test_of_a_huge_result_that_was_stored_unshortened_the_start_is_read(chat, model_server, customer_api):
    customer_api.answer("GET", "/weather", ["first", *["x" * 100] * 2000])
    model_server.script(calls("get_weather", city="Oslo"), says("Much."), says("Yes."))
    chat.send("Weather in Oslo?")
    Call.unscoped.update(short_result=None)
    chat.send("Really?")
    assert "first" in model_server.last_tool_result
    assert "shown in part" in model_server.last_tool_result


def test_an_openai_clients_earlier_messages_are_stored_and_outlast_an_approval(api, agent, model_server):
    model_server.script(calls("refund", order_id=42), says("Done."))
    said = [("user", "I am Ann."), ("assistant", "Hello, Ann."), ("user", "Refund 42")]
    body = {"model": "support", "messages": [{"role": role, "content": text} for role, text in said]}
    ids = api.client.post("/v1/chat/completions", body, "application/json").json()["callboard"]
    api("POST", f"sessions/{ids['session']}/turns/{ids['turn']}/confirm/", {"approve": True})
    assert [m["content"] for m in model_server.requests[-1]["messages"][1:4]] == [text for _, text in said]
    assert len(api("GET", f"sessions/{ids['session']}/messages/")["results"]) == 4
