"""What a person sees after a double click, a reload or the Back button. test_url_map_twice.py walks every route."""

import base64
import re
import zlib
from datetime import timedelta

import pytest
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

from apps.agents.models import Agent, AgentRelease, Embed
from apps.core.concurrency import repeats
from apps.core.errors import Refused
from apps.core.models import SeenRequest
from apps.core.secrets.encryption import decrypt
from apps.sessions.jobs import remove_expired
from apps.sessions.models import Turn
from apps.tenants.credentials.keys import authenticate_key
from apps.tenants.models import ApiKey, Invitation, Secret, User, Workspace
from apps.tenants.people.invitations import find_invitation
from apps.tenants.workspaces import delete_workspace
from tests.dashboard.accounts.conftest import set_environment, with_mail  # noqa: F401
from tests.dashboard.tools.pages import Editor
from tests.safety.racing import Browser, send, send_overtaken, send_together
from tests.support.api_client import ApiClient
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.members import PASSWORD, add_member, is_signed_in
from tests.support.model_server import calls, pause, says
from tests.support.use_cases import rotate_signing_secret, save_agent, save_embed

pytestmark = pytest.mark.django_db(transaction=True)

KEYS, NEW_KEY = "/w/acme/keys/", {"name": "Shop", "role": "editor"}
KEY = re.compile(r"cb_[\w-]{43}")
SENT_BEFORE = "nothing was done again"


@pytest.fixture
def browser(owner, workspace):
    return Browser(owner).open(KEYS)


@pytest.fixture
def agent(workspace, customer_api, model_server):
    refund = function_entry("refund", f"{customer_api.url}/refunds", method="POST")
    tools = [make_tool(workspace, entry) for entry in (refund, refund | {"name": "credit", "approval": "teammate"})]
    model_server.otherwise = lambda body: says("Done.")
    deploy(agent := make_agent(workspace, *tools))
    return agent


def let_pass(**time):
    shift = timedelta(**time)
    SeenRequest.objects.update(answers_until=F("answers_until") - shift, created_at=F("created_at") - shift)


def test_publish_makes_one_release_so_that_roll_back_goes_back(browser, agent):
    save_agent(agent=agent, actor=None, instructions="Be rude.")
    page = browser.double_click(
        "/w/acme/agents/support/publish/", {"revision": agent.revision, "environment": "production"}
    )
    assert "Published release 2." in page.text
    assert agent.deployments.values_list("release__number", "previous_release__number").get() == (2, 1)
    assert AgentRelease.unscoped.count() == 2


def test_both_clicks_show_the_one_key_and_the_server_cannot_read_it(browser):
    [key] = set(KEY.findall(browser.double_click(KEYS, NEW_KEY).text))
    assert authenticate_key(key) == ApiKey.unscoped.get()

    stored = SeenRequest.objects.values().get()
    assert key not in str(stored) and browser.token not in str(stored)
    sealed = base64.urlsafe_b64decode(stored["outcome"])
    with pytest.raises(zlib.error):
        zlib.decompress(sealed)
    with pytest.raises(Refused, match="not in CALLBOARD_ENCRYPTION_KEYS"):
        decrypt(stored["outcome"])


def test_one_signing_secret_is_made_and_the_sites_own_still_works(browser, agent):
    embed = save_embed(embed=Embed(agent=agent, environment="production"), actor=None)
    in_use = rotate_signing_secret(embed=embed, actor=None)
    page = browser.double_click("/w/acme/agents/support/embed/production/", {"form": "new_secret"})
    embed.refresh_from_db()
    assert decrypt(embed.signing_secret) in page.text
    assert decrypt(embed.previous_signing_secret) == in_use


def test_the_invitation_link_that_is_shown_works(browser):
    page = browser.double_click("/w/acme/team/", {"email": "new@acme.example", "role": "viewer"})
    assert find_invitation(re.search(r"/accounts/invitation/([\w-]+)/", page.text)[1]) == Invitation.unscoped.get()


def test_one_workspace_is_made(browser):
    assert browser.double_click("/workspaces/new/", {"title": "Initech"}).request["PATH_INFO"] == "/w/initech/"
    assert Workspace.objects.filter(title="Initech").count() == 1


def test_signing_up_makes_one_account_and_signs_in(db):
    browser = Browser().open("/accounts/signup/")
    browser.double_click(
        "/accounts/signup/", {"email": "new@initech.example", "password1": PASSWORD, "title": "Initech"}
    )
    assert is_signed_in(browser.client)
    assert User.objects.count() == 1


def test_a_second_click_on_sign_in_is_let_in_also_with_the_cookies_of_the_first(owner, workspace):
    browser, form = Browser().open("/accounts/login/"), {"login": owner.email, "password": PASSWORD}
    browser.follow(send(browser.click("/accounts/login/", form)))
    assert browser.follow(send(browser.click("/accounts/login/", form))).request["PATH_INFO"] == "/w/acme/"


@pytest.mark.usefixtures("with_mail")
def test_one_mail_resets_a_password(owner):
    Browser().open("/accounts/password/reset/").double_click("/accounts/password/reset/", {"email": owner.email})
    assert len(mail.outbox) == 1


@pytest.fixture
def approval(api, agent, model_server):
    model_server.script(calls("credit"))
    [call] = (chat := api.start()).confirm(chat.send("Credit me"))["calls"]
    return f"/w/acme/approvals/{call['id']}/"


def test_a_second_click_on_approve_waits_for_the_write_and_shows_its_outcome(
    browser, approval, customer_api, in_background
):
    gate = pause()
    customer_api.on("POST", "/refunds", lambda _, handler: gate.hold(handler) or handler.reply({"ok": True}))
    click = browser.click(approval, {"approve": ""})
    in_background(send, click)
    assert gate.reached.wait(10)
    second = in_background(send, click)
    with pytest.raises(TimeoutError):
        second.result(0.3)
    gate.release()
    assert "credit was sent, and succeeded." in browser.follow(second.result()).text
    assert len(customer_api.received) == 1


def test_a_teammate_who_comes_second_is_told_who_decided(browser, workspace, approval, customer_api):
    other = Browser(add_member(workspace, "editor").user).open(KEYS)
    second = send_overtaken(other.click(approval, {"decline": ""}), browser.click(approval, {"approve": ""}))
    assert "owner@acme.example has already approved credit. It was sent, and succeeded." in other.follow(second).text
    assert len(customer_api.received) == 1


def test_the_preview_sends_and_approves_once(browser, agent, model_server, customer_api):
    model_server.script(calls("refund"))
    chat = f"/w/acme/chat/{send(browser.click('/w/acme/agents/support/preview/')).response.json()['id']}/"
    click = browser.click(chat, {"message": "Refund me", "key": "k1"}, HX_Request="true")
    assert all("needs_confirmation" in sent.text for sent in (*send_together(click, click), send(click)))
    turn = Turn.unscoped.get()
    click = browser.click(f"{chat}{turn.pk}/confirm/", {"approve": "", "call": turn.calls.get().pk}, HX_Request="true")
    assert all('"answer":"Done."' in sent.text for sent in (*send_together(click, click), send(click)))
    assert len(customer_api.received) == 1


def test_a_change_to_what_a_teammate_deletes_meanwhile_is_refused_in_words(browser, workspace, agent):
    other = Browser(add_member(workspace, "editor").user).open(KEYS)
    adding = browser.click("/w/acme/agents/support/documents/new/", {"title": "Returns", "content": "30 days."})
    sent = send_overtaken(adding, other.click("/w/acme/agents/support/delete/"))
    assert not Agent.unscoped.exists()
    assert sent.response.status_code < 500
    assert re.search("at the same moment|does not exist|not a valid choice", sent.text)


@pytest.mark.parametrize("since", ["a minute", "another form"])
def test_a_form_that_is_sent_again_later_does_nothing_and_shows_no_key(browser, since):
    click = browser.click(KEYS, NEW_KEY, Referer=f"http://testserver{KEYS}")
    send(click)
    if since == "a minute":
        let_pass(seconds=61)
    else:
        send(browser.open(KEYS).click("/w/acme/settings/", {"title": "Acme Ltd"}))
    page = browser.follow(send(click))
    assert SENT_BEFORE in page.text and not KEY.search(page.text)
    assert ApiKey.unscoped.count() == 1


def test_another_browser_with_the_same_token_is_shown_no_key(browser, workspace):
    send(browser.click(KEYS, NEW_KEY))
    other = Browser(add_member(workspace, "editor").user)
    other.token, other.client.cookies["csrftoken"] = browser.token, browser.client.cookies["csrftoken"].value
    page = other.follow(send(other.click(KEYS, NEW_KEY)))
    assert SENT_BEFORE in page.text and not KEY.search(page.text)


def test_the_same_values_from_a_fresh_page_act_again(browser):
    keys = {KEY.search(send(browser.open(KEYS).click(KEYS, NEW_KEY)).text)[0] for _ in range(2)}
    assert len(keys) == ApiKey.unscoped.count() == 2


def test_a_form_that_changed_nothing_can_be_sent_again(browser, workspace):
    Workspace.objects.update(is_suspended=True)
    click = browser.click(KEYS, NEW_KEY, Referer=f"http://testserver{KEYS}")
    send(click)
    Workspace.objects.update(is_suspended=False)
    let_pass(seconds=3)
    assert KEY.search(send(click).text)


def test_on_a_page_that_stays_off_on_and_off_again_ends_off(browser, agent):
    for values in ({}, {"on": "yes"}, {}):
        send(
            browser.click(
                "/w/acme/agents/support/deployments/switches/", {"switch": "refund/refund", **values}, HX_Request="true"
            )
        )
    assert Agent.unscoped.get().switched_off == ["refund/refund"]


def test_test_sends_once_for_a_double_click_and_again_when_it_is_pressed_later(browser, agent, customer_api):
    path = "/w/acme/functions/refund/"
    values = dict(Editor(browser.client, path).values.lists())
    browser.double_click(f"{path}?action=test", values, HX_Request="true")
    assert len(customer_api.received) == 1
    let_pass(seconds=3)
    send(browser.click(f"{path}?action=test", values, HX_Request="true"))
    assert len(customer_api.received) == 2


def test_another_upload_is_no_repeat(browser):
    def upload(operation):
        document = f'{{"openapi": "3.0.3", "paths": {{"/a": {{"get": {{"operationId": "{operation}"}}}}}}}}'
        values = {"uploads": SimpleUploadedFile("api.json", document.encode())}
        return send(browser.click("/w/acme/tools/~new/openapi/?action=read", values, HX_Request="true")).text

    assert "listOrders" in upload("listOrders")
    assert "listPeople" in upload("listPeople")


def test_a_repeat_of_a_form_whose_process_died_says_so_and_does_nothing(browser, monkeypatch):
    send(click := browser.click(KEYS, NEW_KEY))
    SeenRequest.objects.update(outcome="", answers_until=None, is_spent=False)
    monkeypatch.setattr(repeats, "PATIENCE", timedelta(seconds=0.1))
    assert "still under way or was cut short" in send(click).text
    assert ApiKey.unscoped.count() == 1


def test_answers_are_soon_removed_and_the_rest_after_a_day(browser):
    send(browser.click(KEYS, NEW_KEY))
    send(browser.click(KEYS, {"name": ""}))
    let_pass(minutes=3)
    remove_expired()
    assert SeenRequest.objects.values_list("outcome", "is_spent").get() == ("", True)
    let_pass(days=1)
    remove_expired()
    assert not SeenRequest.objects.exists()


def test_two_puts_of_a_new_secret_both_hold(api):
    def put(value):
        return lambda: api.request("PUT", "secrets/token/", {"value": value, "origins": ["https://api.example"]})

    api("GET", "secrets/")
    assert send_overtaken(put("second"), put("first")).response.status_code == 200
    assert decrypt(Secret.unscoped.get().ciphertext) == "second"


def test_an_idempotency_key_belongs_to_one_request_of_one_api_key(api, workspace):
    def create(client, name, **options):
        return client("POST", "agents/", {"name": name}, Idempotency_Key="k1", **options)

    create(api, "not a name", expect=400)
    assert create(api, "sales") == create(api, "sales", expect=201)
    assert create(api, "billing", expect=409)["error"]["code"] == "idempotency_key_reused"
    assert create(ApiClient(workspace), "billing")["name"] == "billing"


def start_anns_session(api):
    body = {"agent": "support", "environment": "draft", "visitor": {"id": "ann"}}
    return api("POST", "sessions/", body, Idempotency_Key="k1", expect=201)


def test_a_repeat_is_known_under_another_secret_key(api, agent, settings):
    first = start_anns_session(api)
    settings.SECRET_KEY = "that of the home that a backup was restored into"
    assert start_anns_session(api) == first


@pytest.mark.parametrize("deleted", ["visitor", "session", "agent", "workspace"])
def test_the_reply_that_is_kept_for_repeats_goes_with_its_session(api, agent, deleted):
    session = start_anns_session(api)
    assert SeenRequest.objects.count() == 1
    if deleted == "visitor":
        api("POST", "visitors/erase/", {"id": "ann"}, expect=204)
    elif deleted == "workspace":
        delete_workspace(workspace=agent.workspace, actor=None)
    else:
        api("DELETE", f"sessions/{session['id']}/" if deleted == "session" else "agents/support/", expect=204)
    assert not SeenRequest.objects.exists()
