"""Erasing a visitor who is in the middle of something."""

import subprocess
import threading
from pathlib import Path

import pytest
from django.db import connection

from apps.sessions.models import Message, Session, Visitor
from tests.support.building import deploy
from tests.support.model_server import calls, pause, says
from tests.support.use_cases import save_agent

pytestmark = pytest.mark.django_db(transaction=True)
ANN = {"id": "ann"}


def erase(api):
    return api("POST", "visitors/erase/", ANN, expect=204)


def test_during_their_write_the_turn_says_that_it_was_deleted(
    api, agent, model_server, customer_api, in_background, caplog
):
    arrived, erased = threading.Event(), threading.Event()
    customer_api.on("POST", "/refunds", lambda request, handler: (arrived.set(), erased.wait(10), handler.reply({})))
    model_server.script(calls("refund", order_id=42), says("Done."))
    chat = api.start(visitor=ANN)
    confirming = in_background(chat.confirm, chat.send("Refund 42"))
    assert arrived.wait(10)
    erase(api)
    erased.set()
    assert confirming.result()["error"]["code"] == "conversation_deleted"
    assert (Message.unscoped.count(), [r for r in caplog.records if r.levelname == "ERROR"]) == (0, [])


def test_while_the_model_thinks_nothing_more_is_sent_for_them(api, agent, model_server, customer_api, in_background):
    model_server.script((gate := pause()) + calls("get_weather", city="Oslo"))
    sending = in_background(api.start(visitor=ANN).send, "Weather?")
    assert gate.reached.wait(10)
    erase(api)
    gate.release()
    assert (sending.result()["error"]["code"], customer_api.received) == ("conversation_deleted", [])


def test_while_sessions_and_turns_start_for_them_nothing_from_before_is_kept(api, agent, model_server, in_background):
    model_server.otherwise = lambda body: says("Hi.")
    deploy(save_agent(agent=agent, actor=None, tasks=[{"name": "greet", "steps": [{"prompt": "Greet."}]}]))

    def talk():
        for _ in range(3):
            chat = api.start(visitor=ANN)
            api("POST", f"sessions/{chat.session['id']}/executions/", {"task": "greet"}, expect=(201, 404))
            chat.send("Hello", expect=(200, 404))

    for _ in range(12):
        before = api.start(visitor=ANN | {"metadata": {"old": True}}).session["id"]
        talking = [in_background(talk) for _ in range(2)]
        in_background(erase, api).result()
        for each in talking:
            each.result()
        assert not Session.unscoped.filter(pk=before).exists()
        assert all(visitor.metadata == {} for visitor in Visitor.unscoped.all())


@pytest.mark.parametrize("what", ["visitor", "session"])
def test_erased_text_is_gone_from_sqlites_files(api, agent, model_server, what):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's files are its operator's.")
    model_server.script(says("Noted."))
    (chat := api.start(visitor=ANN)).send("My password is marzipan-4417.")
    database = Path(connection.settings_dict["NAME"])

    def is_on_disk():
        # In another process: closing a database's file in this one would drop SQLite's locks on it.
        return (
            subprocess.run(["grep", "-qa", "marzipan-4417", *database.parent.glob(f"{database.name}*")]).returncode == 0
        )

    assert is_on_disk()
    erase(api) if what == "visitor" else api("DELETE", f"sessions/{chat.session['id']}/")
    assert not is_on_disk()
