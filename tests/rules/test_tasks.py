import pytest

from tests.rules.conftest import UNSHIPPED
from tests.support.model_server import calls, says

CANCEL = {
    "name": "cancel",
    "description": "Cancels an order.",
    "in_conversation": True,
    "replaces": ["cancelOrder"],
    "steps": [
        {"command": "listOrders", "name": "orders"},
        {"ask": "Which order?", "name": "order", "options": 'orders.map(o, {"value": o, "label": o.title})'},
        {"when": "order.cost < 50", "say": "{order.title} is too cheap to cancel.", "stop": True},
        {"ask": "Why?", "name": "reason"},
        {"command": "cancelOrder", "arguments_from": {"id": "order.id", "reason": "reason"}},
        {"say": "{order.title} is cancelled."},
    ],
}


@pytest.fixture
def chat(make_shop, api, model_server):
    """It has been asked which order."""
    make_shop(UNSHIPPED, tasks=[CANCEL])
    model_server.script(calls("cancel"))
    turn = (chat := api.start()).send("I want to cancel")
    assert (turn["answer"], turn["choices"]) == ("Which order?\n\n- Tent\n- Boots", ["Tent", "Boots"])
    return chat


@pytest.fixture
def card(chat, model_server):
    assert chat.send("tent")["answer"] == "Why?"
    model_server.script(says("their own words"), says("too big"))
    return chat.send("Well, too big.")


def test_a_task_asks_waits_for_approval_and_goes_on(chat, card, customer_api, writes, model_server):
    assert (card["status"], writes()) == ("needs_confirmation", [])
    assert chat.confirm(card)["answer"] == "Tent is cancelled."
    assert customer_api.last.json == {"reason": "too big"}
    assert chat.send("Thanks")["answer"] == "All right."
    assert "cancel" in model_server.last_tools and "cancelOrder" not in model_server.last_tools


def test_a_branch_ends_the_task(chat):
    assert [chat.send(text)["answer"] for text in ("Boots", "Tent")] == ["Boots is too cheap to cancel.", "All right."]


def test_a_digression_is_answered_and_keeps_the_place(chat, model_server):
    model_server.script(says("question"), says("We ship by post."))
    assert chat.send("How do you ship?")["answer"].startswith("We ship by post.\n\nWhich order?")
    assert chat.send("Tent")["answer"] == "Why?"


def test_a_digression_at_the_card_offers_it_again(chat, card, model_server, writes):
    model_server.script(says("question"), says("We ship by post."))
    again = chat.send("How do you ship?")
    assert (again["answer"], again["status"], writes()) == ("We ship by post.", "needs_confirmation", [])
    assert chat.confirm(again)["answer"].endswith("Tent is cancelled.") and len(writes()) == 1


def test_a_visitor_can_call_it_off(chat, model_server):
    model_server.script(says("stop"))
    assert [chat.send(text)["answer"] for text in ("Forget it", "Tent")] == [
        "All right, I have not done that.",
        "All right.",
    ]


@pytest.mark.parametrize("written", ["Tent", "- tent", '"Tent".'])
def test_the_model_answers_with_an_options_label(chat, model_server, written):
    model_server.script(says(written))
    assert chat.send("the thing that I sleep in")["answer"] == "Why?"


def test_a_correction_goes_back_to_the_question_that_it_is_about(chat, model_server):
    chat.send("Tent")
    assert chat.send("sorry, not the tent, I meant the boots")["answer"] == "Boots is too cheap to cancel."


def test_a_correction_at_the_card_takes_its_write_away(chat, card, writes):
    assert (chat.send("wait, I meant the boots")["answer"], writes()) == ("Boots is too cheap to cancel.", [])


def test_a_reply_that_fits_no_option_gets_a_hint_and_loses_no_answer(make_shop, api, model_server):
    steps = [{"ask": f"{name}?", "name": name, "options": '["Red", "Blue"]'} for name in ("top", "side")]
    make_shop(tasks=[CANCEL | {"steps": [*steps, {"say": "{top} and {side}"}]}])
    model_server.script(calls("cancel"), says("unclear"), calls("cancel"))
    (chat := api.start()).send("Paint it")
    chat.send("Red")
    assert chat.send("green")["answer"].startswith("Please choose from the options, or tell me to stop.\n\nside?")
    assert chat.send("Blue")["answer"] == "Red and Blue"


def test_a_declined_write_ends_the_task(chat, card, writes):
    assert (chat.confirm(card, False)["answer"], writes()) == ("All right, I have not done that.", [])


def test_a_rule_holds_inside_a_task(chat, card, orders, writes):
    orders[1]["status"] = "shipped"
    assert (chat.confirm(card)["answer"], writes()) == (UNSHIPPED["message"], [])


def test_what_the_request_says_is_not_asked_again(make_shop, api, model_server):
    steps = [{"ask": "Which?", "name": "id", "type": "number"}, {"ask": "When?", "name": "day", "type": "date"}]
    make_shop(tasks=[CANCEL | {"steps": [*steps, {"say": "{id} on {day}"}]}])
    model_server.script(calls("cancel"), says("order 17"))
    assert (chat := api.start()).send("Cancel order 17")["answer"] == "When?"
    assert chat.send("2031-05-04")["answer"] == "17 on 2031-05-04"


@pytest.fixture
def by_id(make_shop, api, model_server):
    ask = {"ask": "Which?", "name": "order", "options": '["#W1234, Tent", "#W5678, Boots"]'}
    make_shop(tasks=[CANCEL | {"steps": [ask, {"say": "{order} it is."}]}])
    model_server.script(calls("cancel"))
    return api.start()


def test_an_id_in_the_request_picks_its_option_whatever_the_model_thinks(by_id):
    assert by_id.send("Please cancel order W5678")["answer"] == "#W5678, Boots it is."


def test_an_id_that_is_no_option_is_not_taken_for_a_new_request(by_id, model_server):
    by_id.send("I want to cancel")
    assert by_id.send("#W9999")["answer"].startswith("I could not find that.\n\nWhich?")
    assert (by_id.send("w1234")["answer"], len(model_server.requests)) == ("#W1234, Tent it is.", 1)


def test_a_step_that_cannot_run_ends_the_task(make_shop, api, model_server):
    make_shop(
        tasks=[CANCEL | {"steps": [{"ask": "Sure?", "name": "a", "type": "yes_no"}, {"when": "a.b", "say": "x"}]}]
    )
    model_server.script(calls("cancel"))
    (chat := api.start()).send("Cancel")
    assert "Step 2: when" in chat.send("yes")["error"]["message"]
    assert chat.send("yes")["answer"] == "All right."


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"ask": "Why?"}, "Give a `name`"),
        ({"say": "{nothing}"}, "No earlier step"),
        (
            {"command": "getOrder", "arguments_from": {"id": "max_by(ordrs, &cost).id"}},
            "id: No earlier step is named ordrs",
        ),
        ({"say": "x", "when": "y"}, "when: At"),
    ],
)
def test_a_mistake_is_refused_on_saving(make_shop, api, step, words):
    make_shop()
    refusal = api("PATCH", "agents/support/", {"tasks": [CANCEL | {"steps": [step]}]}, expect=400)
    assert f"step 1: {words}" in refusal["error"]["message"]
