import json

import pytest

from apps.tenants.models import Secret
from apps.tools.models import Tool
from tests.dashboard.tools.pages import Editor, read_saved
from tests.support.building import function_entry, make_tool
from tests.support.use_cases import read_draft

ACCOUNT, BINDING = "/w/acme/tools/~openai/", "/w/acme/tools/forecast/binding/"


def forecast(description="Gets the forecast.", **properties):
    parameters = {"type": "object", "properties": {"latitude": {"type": "number"}, **properties}}
    return {"type": "function", "name": "forecast", "description": description, "parameters": parameters}


@pytest.fixture
def openai(start_api, settings):
    server = start_api()
    settings.OPENAI_URL = f"{server.url}/v1"
    return server


@pytest.fixture
def pull(dashboard, openai):
    dashboard.post(ACCOUNT, {"value": "sk-the-key"})

    def pull(*tools):
        openai.answer("GET", "/v1/agents", {"data": [{"id": "a", "tools": list(tools)}], "has_more": False})
        return dashboard.post(f"{ACCOUNT}pull/", follow=True).text

    return pull


def send_test(dashboard, **values):
    editor = Editor(dashboard, "/w/acme/functions/forecast/")
    for name, value in values.items():
        editor.fill(editor.find_row(name), test_value=value)
    editor.press("test")


def test_functions_are_pulled_with_a_key_that_no_page_shows(pull, openai):
    page = pull(forecast(), {"type": "web_search"})
    assert openai.last.headers["Authorization"] == "Bearer sk-the-key"
    assert "1 new" in page and "Not bound" in page and "sk-the-key" not in page
    assert [tool.name for tool in Tool.unscoped.all()] == ["forecast"]


def test_a_refused_key_says_so(pull, dashboard, openai):
    openai.answer("GET", "/v1/agents", {"error": {"message": "Bad key"}}, status=401)
    assert "Check the API key" in dashboard.post(f"{ACCOUNT}pull/", headers={"Referer": ACCOUNT}, follow=True).text


def test_get_sends_arguments_after_the_static_query_and_post_as_json(pull, dashboard, customer_api):
    pull(forecast())
    binding = {"method": "GET", "url": f"{customer_api.url}/f?hourly=wind", "has_token": "on"}
    dashboard.post(BINDING, binding | {"token": "tok-123456"})
    send_test(dashboard, latitude="52.52")
    assert customer_api.last.target == "/f?hourly=wind&latitude=52.52"
    dashboard.post(BINDING, binding | {"method": "POST"})
    send_test(dashboard, latitude="52.52")
    assert (customer_api.last.target, customer_api.last.json) == ("/f?hourly=wind", {"latitude": 52.52})
    assert customer_api.last.headers["Authorization"] == "Bearer tok-123456"


def test_a_binding_without_a_url_is_refused_beside_the_field(pull, dashboard):
    pull(forecast())
    assert list(dashboard.post(BINDING, {"method": "GET", "url": "nowhere"}).context["form"].errors) == ["url"]
    assert read_saved("forecast").kind == "function"


def test_pulling_again_keeps_the_binding_and_takes_the_changes(pull, dashboard, customer_api):
    pull(forecast())
    dashboard.post(
        BINDING, {"method": "POST", "url": f"{customer_api.url}/f", "has_token": "on", "token": "tok-123456"}
    )
    assert "1 unchanged" in pull(forecast())
    assert "1 updated" in pull(forecast("Gets the week's forecast.", days={"type": "integer"}))
    send_test(dashboard, latitude="1.5", days="7")
    assert customer_api.last.json == {"latitude": 1.5, "days": 7}
    assert customer_api.last.headers["Authorization"] == "Bearer tok-123456"
    assert read_saved("forecast").description == "Gets the week's forecast."


def test_another_tool_of_the_same_name_is_left_alone(pull, workspace):
    before = read_draft(make_tool(workspace, function_entry("forecast", "https://api.example.com/")))
    assert "forecast was skipped" in pull(forecast())
    assert read_saved("forecast") == before


def test_function_json_can_be_pasted_without_an_account(dashboard):
    assert "No function was found" in dashboard.post(ACCOUNT, {"functions": "{}"}).text
    dashboard.post(ACCOUNT, {"functions": json.dumps([{"type": "function", "function": forecast()}])})
    assert read_saved("forecast").description == "Gets the forecast."


def test_disconnecting_deletes_the_key_and_keeps_the_functions(pull, dashboard):
    pull(forecast())
    dashboard.post(f"{ACCOUNT}disconnect/")
    assert not Secret.unscoped.exists() and Tool.unscoped.exists()
