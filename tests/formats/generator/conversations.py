"""Conversations and tasks in every state. Each function returns the ids of those that a test takes up again."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jwt
from apps.sessions.retention import apply_retention
from apps.sessions.team_approvals import end_overdue_calls
from django.test import override_settings
from django.utils import timezone
from stand_in import as_small_model

from apps.sessions.models import Call, Turn
from tests.support.jobs import run_queued_jobs
from tests.support.model_server import breaks_off, calls, fails, pause, says
from tests.widget.conftest import Browser

ZOE = {"id": "zoë@kunden.example", "metadata": {"stufe": "gold", "x-tool-parameters": {}}}


def expect(turn, status, *call_statuses):
    assert (turn["status"], [call["status"] for call in turn["calls"]]) == (status, list(call_statuses)), turn
    return turn


def hold_native_chats(api, server, dashboard):
    fixed = {"x-tool-parameters": {"api_call:get_order": {"customer": "c-1"}}, "seite": "Bestellübersicht"}
    chat = api.start(visitor=ZOE, metadata=fixed, time_zone="Europe/Zurich")
    server.script(calls("get_order", id=42), says("Sie ist unterwegs 📦."))
    expect(chat.send("Wo ist Bestellung 42? 注文はどこですか", Idempotency_Key="first"), "completed", "done")
    server.script(says("Ich sehe nach. ") + calls("get_order", id=7) + calls("get_order", id=404), says("Nur die 7."))
    expect(chat.send("Und 7 und 404?"), "completed", "done", "failed")
    server.script(calls("cancel_order", reason="zu groß"), says("Storniert."))
    expect(chat.confirm(chat.send("Bitte stornieren, sie ist zu groß.")), "completed", "done")
    server.script(says("Gern geschehen! مع السلامة"))
    expect(chat.send("Danke schön"), "completed")

    replay_url = dashboard.post(f"/w/acme/sessions/{chat.session['id']}/replay/").url
    server.script(calls("get_order", id=42), says("Noch unterwegs."), says("Weiß ich nicht."))
    assert [dashboard.post(replay_url, {"number": number}).status_code for number in (1, 2)] == [200, 200]

    kinds = api.start(visitor=ZOE)
    for message, replies, statuses in [
        ("Was gibt es in Grün?", [calls("listProducts", colour="grün")], ["done"]),
        ("Such im Web nach Ebbe", [calls("web_search", query="Ebbe")], ["done"]),
        ("Wie viele A-1?", [calls("count_stock", sku="A-1")], ["done"]),
        ("Ein Slogan", [calls("write_slogan", product="Tee"), calls("facts"), says("Tee tut gut.")], ["done"] * 2),
        ("Rückgabe?", [calls("search_help", text="Rückgabe")], ["done"]),
        ("Merk dir das", [calls("keep_note", title="Schuhgröße", content="Größe 38")], ["done"]),
        ("Wetter in Köln?", [calls("weather", city="Köln")], ["done"]),
        ("Frag nach", [calls("start_task", task="chase", input={"order": 42, "reason": "by the model"})], ["done"]),
    ]:
        server.script(*replies, says("Erledigt ✓"))
        expect(kinds.send(message), "completed", *statuses)
    run_queued_jobs()

    for agent, environment in [("hosted", "production"), ("support", "staging"), ("support", "draft")]:
        server.script(says("Grüezi!"))
        expect(api.start(agent, environment=environment).send("Hallo"), "completed")
    api.start()
    return {"native": chat.session["id"]}


def hold_staged_chat(api, server):
    chat = api.start("small")
    with override_settings(MODEL_STRATEGY="staged"):
        server.otherwise = as_small_model("Order 42 is on its way 📦.", "get_order", id=42)
        expect(chat.send("Where is order 42? Ça presse."), "completed", "done")
        server.otherwise = as_small_model("It is cancelled.", "cancel_order", reason="trop tard")
        expect(chat.confirm(chat.send("Cancel the order, the reason is: trop tard")), "completed", "done")
        server.otherwise = as_small_model("Au revoir, à bientôt.")
        expect(chat.send("Thanks, and who founded Zürich?"), "completed")
    stages = {stage["name"] for turn in Turn.unscoped.filter(session=chat.session["id"]) for stage in turn.stages}
    assert {"choose", "confirm", "fill", "answer"} <= stages, stages
    return {"staged": chat.session["id"]}


def hold_chat_that_goes_wrong(api, server):
    chat = api.start()
    server.script(fails(400))
    expect(chat.send("Hallo?"), "failed")
    server.script(calls("get_order", id=42), says("Halb gesagt ") + breaks_off())
    expect(chat.send("Noch einmal"), "failed", "done")

    server.script(says("Es war einmal ") + (gate := pause()) + says("ein sehr langes Märchen."))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(chat.send, "Erzähl was")
        assert gate.reached.wait(10)
        api("POST", f"{chat.turns}{Turn.unscoped.get(status='running').pk}/stop/")
        time.sleep(3)
        gate.release()
    assert running.result()["error"]["code"] == "stopped"

    server.script(calls("cancel_order", reason="visitor declines"), says("Dann nicht."))
    expect(chat.confirm(chat.send("Stornieren"), approve=False), "completed", "declined")
    server.script(calls("cancel_order", reason="visitor moves on"), says("Gut."))
    expect(chat.send("Doch stornieren"), "needs_confirmation", "needs_confirmation")
    chat.send("Ach, egal")
    server.script(calls("cancel_order", reason="visitor is late"), says("Zu spät."))
    with override_settings(APPROVAL_SECONDS=0):
        expect(chat.confirm(chat.send("Jetzt aber")), "completed", "declined")
    server.on("POST", "/notes", lambda request, handler: setattr(handler, "close_connection", True))
    server.script(calls("notify", reason="no reply"), says("Unklar."))
    expect(chat.send("Sag Bescheid"), "completed", "unknown")
    del server.routes["POST", "/notes"]
    return {"gone wrong": chat.session["id"]}


def hold_chats_with_the_team(api, server, dashboard):
    def ask_team(reason):
        server.script(calls("refund", reason=reason), says("Das Team prüft das."), says("Bitte."))
        chat = api.start(visitor={"id": f"visitor whose {reason}"})
        turn = expect(chat.confirm(chat.send("Geld zurück, 45 €")), "completed", "needs_teammate")
        chat.send("Danke")
        return chat.session["id"], turn["calls"][0]["id"]

    for choice in ("approve", "decline"):
        _, call_id = ask_team(f"teammate will {choice}")
        assert dashboard.post(f"/w/acme/approvals/{call_id}/", {choice: ""}).status_code == 302
    Call.unscoped.filter(pk=ask_team("team is late")[1]).update(expires_at=timezone.now())
    end_overdue_calls()
    return {"waits for a teammate": ask_team("teammate has not decided")[0]}


def leave_chats_waiting(api, server):
    approval, both, result = api.start(visitor=ZOE), api.start(), api.start()
    server.script(says("Grüezi."), calls("get_order", id=42), calls("cancel_order", reason="visitor has not decided"))
    approval.send("Guten Tag")
    expect(approval.send("Storniere 42"), "needs_confirmation", "done", "needs_confirmation")
    server.script(calls("refund", reason="nobody has decided"))
    expect(both.send("Geld zurück"), "needs_confirmation", "needs_confirmation")
    server.script(calls("open_cart", highlight="Tee"), calls("open_cart", highlight="茶碗"))
    turn = result.send("Zeig den Korb")
    body = {"call": turn["calls"][0]["id"], "result": {"stück": 2}}
    expect(
        api("POST", f"{result.turns}{turn['id']}/result/", body), "needs_client_result", "done", "needs_client_result"
    )
    waiting = {"waits for the visitor": approval, "waits for both": both, "waits for a result": result}
    return {name: chat.session["id"] for name, chat in waiting.items()}


def hold_widget_chats(embed, site, server):
    """Returns the open conversation's token, its visitor's claims and what the widget was shown."""
    claims = {"sub": "ann", "customer": "c-2", "api_token": "anns-own-token"}
    browser = Browser(embed, jwt.encode(claims | {"exp": time.time() + 600}, site["signing_secrets"][-1])).start()
    server.script(calls("get_order", id=42), says("Unterwegs, Ann 📦."), calls("cancel_order", reason="in the widget"))
    browser.ask("rate", turn=browser.send("Où est ma commande 42 ?")["id"], feedback="up")
    expect(browser.send("Annulez-la"), "needs_confirmation", "needs_confirmation")

    anonymous = Browser(embed).start()
    server.script(says("Grüezi."))
    anonymous.ask("rate", turn=anonymous.send("Hallo")["id"], feedback="down")
    anonymous.ask("close")
    return {
        "conversation": browser.proofs["conversation"],
        "closed_conversation": anonymous.proofs["conversation"],
        "claims": claims,
        "answers": {action: browser.ask(action) for action in ("open", "history")},
    }


def outlive_retention(api, server):
    """Its first turn is deleted, and its second stays."""
    chat = api.start("forecaster")
    server.script(calls("weather", city="Tromsø"), says("Kalt."), says("Sehr kalt."))
    first = chat.send("Wetter in Tromsø?")
    chat.send("Wie kalt?")
    Turn.unscoped.filter(pk=first["id"]).update(created_at=timezone.now() - timedelta(days=30_001))
    apply_retention()
    assert len(api("GET", chat.turns)["results"]) == 1


def run_tasks(api, server):
    """Leaves one in the middle of its write, as a worker that is killed does."""
    finished, running = api.start(), api.start()
    server.script(says("Grüezi mitenand."))
    _start_task(finished, 42, "finished", Idempotency_Key="once")
    _start_task(finished, 404, "failed")
    api("POST", f"sessions/{finished.session['id']}/executions/", {"task": "greet"})
    run_queued_jobs()
    statuses = [each["status"] for each in api("GET", f"sessions/{finished.session['id']}/executions/")["results"]]
    assert statuses == ["completed", "failed", "completed"], statuses

    is_sent = threading.Event()
    server.on("POST", "/notes", lambda request, handler: (is_sent.set(), time.sleep(600)))
    execution = _start_task(running, 42, "running")
    threading.Thread(target=run_queued_jobs, daemon=True).start()
    assert is_sent.wait(10)
    return {
        "has finished tasks": finished.session["id"],
        "has a running task": running.session["id"],
        "is a running task": execution["session"],
    }


def queue_task(api):
    _start_task(chat := api.start(), 42, "queued")
    return {"has a queued task": chat.session["id"]}


def _start_task(chat, order, reason, **headers):
    body = {"task": "chase", "input": {"order": order, "reason": reason}}
    return chat.api("POST", f"sessions/{chat.session['id']}/executions/", body, **headers)
