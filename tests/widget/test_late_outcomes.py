"""A visitor learns what came of a write that they left with the team, wherever they are by then."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.sessions.models import Call, Message, Session
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.widget.conftest import Browser, open_skills

DONE = "The team approved “Refund: Cents 450”, and it is done."


@pytest.fixture
def agent(workspace, customer_api, model_server):
    entry = function_entry("refund", f"{customer_api.url}/refunds", method="POST", cents="integer")
    agent = make_agent(workspace, make_tool(workspace, entry | {"approval": "teammate"}))
    open_skills(agent, "anonymous", "refund")
    deploy(agent)
    model_server.otherwise = lambda body: says("All right.")
    return agent


@pytest.fixture(params=["signed", "anonymous"])
def arrive(request, embed, sign):
    """Starts a conversation for one of two visitors."""

    def arrive(name="ann"):
        browser = Browser(embed, sign(name) if request.param == "signed" else "")
        browser.proofs["browser"] = f"a secret that only {name} has"
        return browser.start()

    return arrive


def ask_for_refund(browser, model_server):
    model_server.script(calls("refund", cents=450))
    return browser.send("Refund 450 cents")


def approve(dashboard):
    dashboard.post(f"/w/acme/approvals/{Call.unscoped.get(status='needs_teammate').pk}/", {"approve": ""})


def list_news(browser):
    return [(notice["text"], notice["is_elsewhere"]) for notice in browser.ask("news")["notices"]]


def test_the_outcome_reaches_a_new_chat_until_it_is_read_and_nobody_else(arrive, dashboard, model_server):
    first = arrive()
    first.decide(ask_for_refund(first, model_server))
    first.ask("close")
    second, stranger = arrive(), arrive("bob")
    assert (second.ask("news")["is_waiting"], stranger.ask("news")["is_waiting"]) == (True, False)
    approve(dashboard)
    stranger.ask("seen", notices=[Message.unscoped.last().pk])
    assert (list_news(second), list_news(stranger)) == ([(DONE, True)], [])
    second.ask("seen", notices=[Message.unscoped.last().pk])
    assert list_news(second) == [(DONE, True)]
    Message.unscoped.exclude(read_at=None).update(read_at=timezone.now() - timedelta(hours=2))
    assert list_news(second) == []


def test_what_was_asked_anonymously_is_known_after_signing_in_but_not_the_other_way(embed, sign, model_server):
    def arrive(identity, secret="a secret of this browser's"):
        browser = Browser(embed, identity)
        browser.proofs["browser"] = secret
        return browser.start()

    # Begun by an earlier release, which knew no such secret.
    anonymous = arrive("", secret="")
    anonymous.proofs["browser"] = "a secret of this browser's"
    anonymous.decide(ask_for_refund(anonymous, model_server))
    assert "already waiting" in ask_for_refund(arrive(sign()), model_server)["calls"][0]["warning"]
    signed = arrive(sign("bob"), "another browser's secret")
    signed.decide(ask_for_refund(signed, model_server))
    assert not arrive("", "another browser's secret").ask("news")["is_waiting"]


def test_a_card_in_a_new_chat_says_that_the_same_write_waits_or_is_done(arrive, dashboard, model_server):
    def read_warning(name="ann"):
        return ask_for_refund(arrive(name), model_server)["calls"][0].get("warning", "")

    first = arrive()
    first.decide(ask_for_refund(first, model_server))
    assert ("already waiting" in read_warning(), read_warning("bob")) == (True, "")
    approve(dashboard)
    assert "done before" in read_warning()


def test_the_conversation_lasts_until_a_day_after_the_visitor_has_heard(arrive, dashboard, model_server):
    browser, long_ago = arrive(), timezone.now() - timedelta(days=2)
    browser.decide(ask_for_refund(browser, model_server))
    Session.unscoped.update(created_at=long_ago)
    assert browser.ask("history")["turns"]
    approve(dashboard)
    Message.unscoped.update(created_at=long_ago)
    assert list_news(browser) == [(DONE, False)]
    browser.ask("seen", notices=[Message.unscoped.last().pk])
    assert browser.send("Thanks")["status"] == "completed"
    Message.unscoped.exclude(read_at=None).update(read_at=long_ago)
    assert browser.ask("history")["turns"] is None


def test_a_signed_visitor_finds_their_earlier_conversations_and_nobody_else_does(embed, sign):
    first = Browser(embed, sign("ann")).start()
    first.send("Where is my tent?")
    first.ask("close")
    ann = Browser(embed, sign("ann"))
    [earlier] = ann.ask("earlier")["conversations"]
    assert (earlier["opening"], ann.ask("news")["has_earlier"]) == ("Where is my tent?", True)
    assert ann.ask("recall", id=earlier["id"])["turns"][0]["answer"] == "All right."
    for other in (Browser(embed, sign("bob")), Browser(embed)):
        assert (other.ask("earlier")["conversations"], other.refusal("recall", id=earlier["id"])) == (
            [],
            "unknown_session",
        )


def test_leaving_a_conversation_withdraws_its_card(arrive, model_server):
    browser = arrive()
    ask_for_refund(browser, model_server)
    browser.ask("close")
    assert Call.unscoped.get().error == "It was not approved, so nothing was sent. The visitor left the conversation."


def test_the_outcome_is_told_in_the_visitors_language(arrive, model_server, customer_api, dashboard):
    customer_api.answer("POST", "/refunds", {})
    browser = arrive()
    model_server.script(calls("refund", cents=450))
    browser.decide(browser.send("Bitte erstatte mir 450 Cent"))

    approve(dashboard)

    assert list_news(browser) == [("Das Team hat „Refund: Cents 450“ freigegeben, und es ist erledigt.", False)]
