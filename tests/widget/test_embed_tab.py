import re

import pytest

from apps.agents.deployments.environments import point_canary
from apps.agents.models import Embed
from apps.api.widget.urls import ACTIONS
from apps.tenants.models import AuditEvent, Membership
from tests.checks.conftest import add_check
from tests.support.model_server import calls, says
from tests.support.use_cases import publish_agent, save_agent, save_embed
from tests.widget.conftest import SITE, Browser, list_waiting, open_skills

OWN = "http://testserver"
TAB = "/w/acme/agents/support/embed/production/"


def read_reach(dashboard):
    rows = dashboard.get(TAB).context["reach"]
    return {each.offer.name: (each.anonymous, each.signed) for row in rows for each in row.commands}


def list_errors(dashboard, form, **fields):
    return str(dashboard.post(TAB, {"form": form, **fields}).context["forms"][form].errors)


def test_a_new_widget_starts_on_no_site_and_with_no_link(agent, dashboard):
    assert "Create the widget" in dashboard.get(TAB).text
    page = dashboard.post(TAB, follow=True)
    embed = Embed.unscoped.get()
    assert (embed.origins, embed.has_link) == ([], False)
    assert f'src="http://testserver/widget.js" data-key="{embed.key}"' in page.text
    assert read_reach(dashboard) == {"get_order": ("", ""), "refund": ("", ""), "get_weather": ("Yes", "Yes")}


def test_sites_are_saved_as_a_browser_names_them(embed, dashboard):
    typed = (
        "HTTPS://Shop.Example:443/cart?x=1\r\n\r\n shop.example, www.shop.example/\r\nlocalhost:3000\r\nbücher.example"
    )
    dashboard.post(TAB, {"form": "places", "origins": typed})
    embed.refresh_from_db()
    expected = ["https://shop.example", "https://www.shop.example", "http://localhost:3000"]
    assert embed.origins == [*expected, "https://xn--bcher-kva.example"]


@pytest.mark.parametrize(
    ("form", "fields", "message"),
    [
        ("places", {"origins": "*.shop.example"}, "is not a site"),
        ("places", {"origins": "file:///shop.html"}, "is not a site"),
        ("appearance", {"title": "Help", "theme": "auto", "color": "red;}"}, "Give a colour"),
        ("identity", {"claims": "customerId = sub"}, "has an argument named customerId"),
        ("identity", {"claims": "customer_id"}, "needs both"),
        ("identity", {"claims": "customer_id = api_token"}, "is a secret"),
        ("identity", {"visitor_secrets": "other"}, "Select a valid choice"),
    ],
)
def test_a_bad_setting_is_explained_and_not_saved(embed, dashboard, form, fields, message):
    before = Embed.unscoped.values().get()
    assert message in list_errors(dashboard, form, **fields)
    assert Embed.unscoped.values().get() == before


def test_the_signing_secret_is_shown_once_and_stored_encrypted(embed, dashboard):
    secret = re.search(r"<code\s*>([\w-]{43})</code>", dashboard.post(TAB, {"form": "new_secret"}).text)[1]
    assert Embed.unscoped.get().open_signing_secrets() == [secret]
    assert secret not in f"{dashboard.get(TAB).text} {Embed.unscoped.values().get()} {AuditEvent.unscoped.values()}"


def test_one_click_opens_a_skill_and_ships_nothing_else(embed, agent, sign, dashboard, model_server):
    save_agent(agent=agent, actor=None, instructions="An unfinished edit.")
    dashboard.post(TAB, {"form": "identity", "claims": "customer_id = sub", "visitor_secrets": "shop"})
    response = dashboard.post(f"{TAB}audience/", {"skill": "get_order", "audience": "signed"})
    assert response.url == f"{TAB}#reach"
    assert read_reach(dashboard)["get_order"] == ("", "With their own customer_id and API token")

    model_server.script(says("Hi."))
    Browser(embed, sign(api_token="anns-own")).start().send()
    assert set(model_server.last_tools) == {"get_order", "get_weather"}
    assert "unfinished" not in str(model_server.requests)
    assert agent.skills.get(release__name="get_order").audience == "signed"
    assert agent.releases.get(number=2).pins.count() == 3

    dashboard.post(f"{TAB}audience/", {"skill": "get_order", "audience": "server"})
    assert (agent.deployments.get().release.number, agent.releases.count()) == (1, 2)


def test_opening_a_skill_waits_for_the_checks(embed, agent, dashboard):
    add_check(agent, {"name": "Greets", "turns": [{"message": "Hello"}]})
    page = dashboard.post(f"{TAB}audience/", {"skill": "get_order", "audience": "anonymous"}, follow=True)
    assert "Nothing has changed for visitors yet" in page.text and "Run the checks" in page.text
    assert read_reach(dashboard)["get_order"] == ("", "")


def test_opening_a_skill_does_not_end_a_canary(embed, agent, dashboard):
    release = publish_agent(agent=save_agent(agent=agent, actor=None, instructions="Be brief."), actor=None)
    point_canary(release=release, environment="production", percent=10, actor=None)
    assert dashboard.post(f"{TAB}audience/", {"skill": "get_order", "audience": "signed"}).status_code == 409
    assert agent.deployments.get().canary_release == release


def test_a_viewer_looks_and_changes_nothing(embed, dashboard):
    Membership.objects.update(role="viewer")
    assert dashboard.get(TAB).status_code == 200
    assert {dashboard.post(TAB + path).status_code for path in ("", "audience/", "retire-secret/", "remove/")} == {403}


def test_switching_the_link_off_ends_the_pages_that_are_open(embed, agent, dashboard, model_server, customer_api):
    open_skills(agent, "anonymous", "refund")
    dashboard.post(TAB, {"form": "places", "has_link": "on"})
    page = Browser(embed, origin=OWN).start()
    model_server.script(calls("refund", order_id=7, customer_id="c-1"))
    turn = page.send("Refund order 7")

    dashboard.post(TAB, {"form": "places", "origins": SITE})

    assert page.refusal("confirm", turn=turn["id"], approve=True, calls=list_waiting(turn)) == "link_off"
    assert {page.refusal(action) for action in ACTIONS} == {"link_off"}
    assert not customer_api.received


def test_the_preview_chats_without_a_link_while_its_member_stays(embed, agent, dashboard):
    preview = dashboard.get(TAB).context["preview"]
    page = Browser(embed, origin=OWN, HTTP_CALLBOARD_PREVIEW=preview).start()
    staging = save_embed(embed=Embed(agent=agent, environment="staging"), actor=None)
    assert Browser(staging, origin=OWN, HTTP_CALLBOARD_PREVIEW=preview).refusal("start") == "preview_over"
    Membership.objects.all().delete()
    assert page.refusal("send", message="Hello") == "preview_over"
