import os
import shutil
import subprocess
import sys
import time

import jwt
import pytest
from django.template.loader import render_to_string
from msgspec.structs import replace

from apps.agents.drafts.editing import remove_skill
from apps.sessions.calls.waits import decide_call
from apps.sessions.models import Call, Session
from apps.sessions.visitors.sealed_secrets import open_sealed_secrets
from apps.tenants.scoping import in_workspace
from tests.support.building import deploy
from tests.support.manual import read_examples
from tests.support.model_server import calls, says
from tests.support.use_cases import (
    list_replaceable_secrets,
    rotate_signing_secret,
    save_embed,
    save_skill,
    save_tool,
    set_base_url,
    set_deployment_secret,
)
from tests.widget.conftest import SHOP_SECRET, Browser, list_receipts, open_skills


@pytest.fixture
def own_tokens(shop, agent):
    return save_embed(embed=shop, actor=None, visitor_secrets=list_replaceable_secrets(agent.deployments.get()))


def look_up(browser, model_server):
    model_server.script(calls("get_order", order_id=7), says("Here."))
    return browser.send("Where is order 7?")


def test_a_claim_fixes_its_argument_and_follows_the_newest_token(shop, sign, model_server, customer_api):
    browser = Browser(shop, sign(customer="c-1")).start()
    look_up(browser, model_server)
    browser.proofs["identity"] = sign(customer="c-2")
    look_up(browser, model_server)
    assert [request.query for request in customer_api.received] == [[("customer_id", "c-1")], [("customer_id", "c-2")]]
    assert list(model_server.last_tools["get_order"]["parameters"]["properties"]) == ["order_id"]


def test_one_commands_claim_beats_the_general_one(shop, sign, model_server, customer_api):
    save_embed(embed=shop, actor=None, claims={"get_order.customer_id": "sub", "customer_id": "customer"})
    look_up(Browser(shop, sign(customer="c-1")).start(), model_server)
    assert customer_api.last.query == [("customer_id", "ann")]


@pytest.mark.parametrize("claims", [None, {}, {"customer": None}, {"customer": ""}])
def test_without_the_claim_a_command_is_closed_whatever_its_audience(shop, agent, sign, model_server, claims):
    open_skills(agent, "anonymous", "get_order", "refund")
    model_server.script(says("Hi."))
    Browser(shop, "" if claims is None else sign(**claims)).start().send()
    assert set(model_server.last_tools) == {"get_weather"}


def test_a_setting_that_a_release_has_left_behind_leaves_the_rest_of_the_chat(
    shop, agent, sign, dashboard, model_server
):
    for skill in agent.skills.exclude(release__name="get_weather"):
        remove_skill(skill=skill, actor=None)
    deploy(agent)
    model_server.script(says("Hi."))
    Browser(shop, sign(customer="c-1")).start().send()
    assert set(model_server.last_tools) == {"get_weather"}
    assert "has an argument named customer_id" in dashboard.get("/w/acme/agents/support/embed/").text


def test_tokens_that_are_not_the_sites_own_short_lived_ones_are_refused(embed, sign):
    [secret], soon = embed.open_signing_secrets(), time.time() + 60
    tokens = [
        "not a token",
        jwt.encode({"sub": "ann", "exp": soon}, "x" * 43),
        jwt.encode({"sub": "ann", "exp": soon}, None, "none"),
        jwt.encode({"sub": "ann"}, secret),
        jwt.encode({"exp": soon}, secret),
        jwt.encode({"sub": "ann", "exp": soon * 1000}, secret),
        jwt.encode({"sub": "ann", "exp": 10**400}, secret),
        sign(sub=""),
        sign(sub=["ann"]),
        sign(life=7200),
        sign(api_token="two\nlines"),
    ]
    assert [Browser(embed, token).refusal("start") for token in tokens] == ["bad_identity"] * len(tokens)
    assert not Session.unscoped.exists()


def test_with_no_signing_secret_no_token_is_accepted(embed):
    assert (
        Browser(embed, jwt.encode({"sub": "ann", "exp": time.time() + 60}, "x" * 43)).refusal("start") == "bad_identity"
    )


def test_an_approval_waits_out_an_expired_token(shop, sign, model_server, customer_api):
    browser = Browser(shop, sign(customer="c-1")).start()
    model_server.script(calls("refund", order_id=7), says("Refunded."))
    turn = browser.send()
    browser.proofs["identity"] = sign(customer="c-1", life=-60)
    call = turn["calls"][0]["id"]
    assert browser.refusal("confirm", turn=turn["id"], approve=True, calls=[call]) == "identity_expired"
    assert not customer_api.received
    browser.proofs["identity"] = sign(customer="c-1")
    assert list_receipts(browser.decide(turn)) == [("Refund", "done")]


def test_a_conversations_token_is_no_use_to_the_next_person(embed, sign):
    ann, nobody = Browser(embed, sign("ann")).start(), Browser(embed).start()
    assert [ann.ask("history", identity=other) for other in ("", sign("bo"))] == [{"turns": None}] * 2
    assert nobody.ask("history", identity=sign("ann")) == {"turns": None}
    assert ann.ask("history") == {"turns": []}


def test_the_old_signing_secret_works_until_it_is_retired(embed, sign, dashboard):
    old = Browser(embed, sign()).start()
    secret = rotate_signing_secret(embed=embed, actor=None)
    assert old.ask("history") == {"turns": []}
    dashboard.post("/w/acme/agents/support/embed/production/retire-secret/")
    assert old.refusal("history") == "bad_identity"
    assert old.ask("history", identity=jwt.encode({"sub": "ann", "exp": time.time() + 60}, secret)) == {"turns": []}


def test_each_visitor_calls_with_their_own_api_token(own_tokens, sign, model_server, customer_api):
    customer_api.on("GET", "/orders/7", lambda request, handler: handler.reply(dict(request.headers)))
    ann, bo = (
        Browser(own_tokens, sign(name, customer=name, api_token=f"hush-{name}")).start() for name in ("ann", "bo")
    )
    for browser in (ann, bo, ann):
        look_up(browser, model_server)
    sent = [request.headers["Authorization"] for request in customer_api.received]
    assert sent == ["Bearer hush-ann", "Bearer hush-bo", "Bearer hush-ann"]
    assert "hush-" not in f"{list(Session.unscoped.values())} {list(Call.unscoped.values())} {model_server.requests}"


def test_a_visitors_token_stands_in_for_a_new_version_of_the_secret(
    own_tokens, agent, api, sign, model_server, customer_api
):
    api("PATCH", "tools/get_order/", {"secrets": {"shop": "hush-the-next"}})
    api(
        "PATCH", "agents/support/skills/get_order/", {"version": api("POST", "tools/get_order/releases/", {})["number"]}
    )
    assert deploy(agent).spec.skills[0].tool.secret_names == ["shop--2"]
    look_up(Browser(own_tokens, sign(customer="ann", api_token="hush-ann")).start(), model_server)
    assert customer_api.last.headers["Authorization"] == "Bearer hush-ann"


def test_the_workspaces_secret_never_stands_in(own_tokens, sign, model_server, customer_api):
    browser = Browser(own_tokens, sign(customer="ann", api_token="hush-ann")).start()
    model_server.script(calls("refund", order_id=7), says("Done!"))
    turn = browser.send()
    browser.proofs["identity"] = sign(customer="ann")
    assert list_receipts(browser.decide(turn)) == [("Refund", "failed")]
    assert set(model_server.last_tools) == {"get_weather"}
    assert not customer_api.received


def test_a_visitors_token_goes_only_to_the_host_it_was_set_up_for(own_tokens, agent, sign, model_server, start_api):
    elsewhere, where = start_api(), {"agent": agent, "environment": "production", "actor": None}
    set_base_url(skill="get_order", url=elsewhere.url, **where)
    set_deployment_secret(name="shop", value=SHOP_SECRET, **where)
    turn = look_up(Browser(own_tokens, sign(customer="ann", api_token="hush-ann")).start(), model_server)
    assert list_receipts(turn) == [("Get order", "failed")]
    assert not elsewhere.received


def test_signing_out_forgets_the_api_token(own_tokens, sign):
    Browser(own_tokens, sign(api_token="hush-ann")).start().ask("close", identity="")
    secrets = open_sealed_secrets(Session.unscoped.get()).values()
    assert [("hush" in secret.value, secret.origins) for secret in secrets] == [(False, ())] * 2


def test_a_teammate_approves_with_the_visitors_token_after_they_leave(
    own_tokens, agent, workspace, sign, model_server, customer_api
):
    skill = agent.skills.get(release__name="refund")
    spec = skill.release.spec
    commands = (replace(spec.commands[0], approval="teammate"),)
    skill.tool, skill.release = (
        save_tool(tool=skill.release.tool, spec=replace(spec, commands=commands), actor=None),
        None,
    )
    save_skill(skill=skill, actor=None)
    deploy(agent)
    browser = Browser(own_tokens, sign(customer="ann", api_token="hush-ann")).start()
    model_server.script(calls("refund", order_id=7), says("Refunded!"))
    assert list_receipts(browser.decide(browser.send())) == [("Refund", "needs_teammate")]
    browser.ask("close")
    with in_workspace(workspace):
        decide_call(call=Call.objects.get(), approve=True, actor=None)
    assert [request.headers["Authorization"] for request in customer_api.received] == ["Bearer hush-ann"]


@pytest.mark.parametrize(
    ("language", "template", "command", "use"),
    [
        ("python", "sign.py.txt", [sys.executable, "-c"], "print(sign_visitor(42, customer='zoë'))"),
        ("js", "sign.js.txt", ["node", "--input-type=module", "-e"], "console.log(signVisitor(42, {customer: 'zoë'}))"),
    ],
)
def test_the_snippets_sign_tokens_that_work(shop, model_server, customer_api, language, template, command, use):
    if not shutil.which(command[0]):
        pytest.skip(f"There is no {command[0]} on PATH.")
    snippet = render_to_string(f"embed/{template}")
    assert snippet in read_examples("embedding.md", language)
    environment = os.environ | {"CALLBOARD_SIGNING_SECRET": rotate_signing_secret(embed=shop, actor=None)}
    token = subprocess.check_output([*command, snippet + use], env=environment, text=True).strip()
    look_up(Browser(shop, token).start(), model_server)
    assert customer_api.last.query == [("customer_id", "zoë")]
    assert Session.unscoped.get().visitor.external_id == "42"
