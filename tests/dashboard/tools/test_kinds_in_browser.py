import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.tools.mcp.servers import ScriptedServer

pytestmark = pytest.mark.browser


def choose(page, kind):
    page.goto("/w/acme/tools/~new/")
    page.get_by_role("main").get_by_role("link", name=kind).click()
    assert_accessible(page)


def save(page):
    page.get_by_role("button", name="Save").click()


def test_setting_up_an_integration_keeps_the_typed_key_through_a_fault(owner_page):
    choose(page := owner_page, "Integration")
    page.get_by_role("link", name="Jira").click()
    page.get_by_label("Email").fill("ana@acme.example")
    page.get_by_label("API token").fill("typed-token")
    save(page)
    expect(page.get_by_text("Site is needed.")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Site").fill("https://acme.atlassian.net/")
    save(page)
    expect(page.get_by_role("link", name="create_issue")).to_be_visible()


def test_adding_an_mcp_server_and_testing_a_command(owner_page, customer_api):
    choose(page := owner_page, "MCP server")
    page.get_by_label("Name").fill("remote")
    page.get_by_label("URL").fill(ScriptedServer(customer_api).url)
    page.get_by_role("button", name="Add bearer token").click()
    page.get_by_role("textbox", name="Bearer token").fill("typed-token")
    save(page)
    page.get_by_role("link", name="act", exact=True).click()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("Bearer REDACTED")).to_be_attached()
    assert customer_api.last.headers["Authorization"] == "Bearer typed-token"


def test_adding_a_system_tool_and_an_uploaded_script(owner_page):
    choose(page := owner_page, "System tool")
    page.get_by_label("Name").fill("find_notes")
    page.get_by_label("Searches the visitor's documents.").check()
    save(page)
    expect(page.get_by_role("link", name="Releases")).to_be_visible()
    choose(page, "GPTScript")
    page.get_by_label("Name").fill("poet")
    page.get_by_label("upload").set_input_files({"name": "a.gpt", "mimeType": "text/plain", "buffer": b"#!/bin/sh\nls"})
    save(page)
    expect(page.get_by_text("line 1")).to_be_visible()
    page.get_by_label("Script", exact=True).fill("Write a poem.")
    save(page)
    expect(page.get_by_role("link", name="Releases")).to_be_visible()
