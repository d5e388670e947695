"""A change that visitors would meet at once asks first."""

import pytest
from playwright.sync_api import expect

from apps.agents.models import Agent
from apps.inference.models import HostedModel
from tests.dashboard.agents.steps import AGENT
from tests.support.browser import assert_accessible, press
from tests.support.building import deploy
from tests.support.model_server import fails
from tests.support.use_cases import save_agent

pytestmark = pytest.mark.browser


def test_saving_a_live_model_asks_first_and_testing_it_does_not(owner_page, dashboard, agent, model_server, settings):
    settings.ALLOWED_NETWORKS = [*settings.ALLOWED_NETWORKS, model_server.address]
    fields = {"name": "own", "base_url": model_server.url, "model_id": "big", "protocol": "chat"}
    dashboard.post("/w/acme/models/new/", fields)
    deploy(save_agent(agent=agent, actor=None, model="own"))
    model_server.otherwise = lambda body: fails(404, "There is no such model.")
    (page := owner_page).goto("/w/acme/models/own/edit/")
    page.locator("[name=model_id]").fill("bigger")
    press(page, "Test connection")
    expect(page.get_by_role("main")).to_contain_text("There is no such model.")
    assert_accessible(page)

    press(page, "Save")
    expect(dialog := page.get_by_role("dialog")).to_contain_text("support release 1 (live in production)")
    assert HostedModel.unscoped.get().model_id == "big"
    press(dialog, "Save")
    page.wait_for_url("**/models/")
    assert HostedModel.unscoped.get().model_id == "bigger"


def test_of_a_live_agents_draft_only_a_new_name_asks_first(owner_page, agent):
    deploy(agent)
    (page := owner_page).goto(AGENT)
    page.get_by_label("Instructions").fill("Be brief.")
    with page.expect_navigation():
        press(page, "Save")
    page.get_by_text("Name, description and fixed arguments").click()
    page.locator("#draft [name=name]").fill("helper")
    page.get_by_role("button", name="Save", exact=True).first.click()
    expect(dialog := page.get_by_role("dialog")).to_contain_text("applies at once to release 1 in production")
    assert Agent.unscoped.values_list("name", "instructions").get() == ("support", "Be brief.")
    press(dialog, "Save")
    page.wait_for_url("**/agents/helper/")
