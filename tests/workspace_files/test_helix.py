import pytest

from apps.agents.models import Agent
from apps.core.errors import Refused
from apps.tenants.models import Secret, Workspace
from tests.support.api_client import ApiClient
from tests.support.commands import command
from tests.support.model_server import calls, says
from tests.support.use_cases import read_draft
from tests.workspace_files.conftest import SHOP_DOCUMENT


@pytest.fixture
def app(customer_api):
    api = {"name": "Shop API", "description": "Orders.", "url": customer_api.url, "schema": "./shop.yaml"}
    assistant = {"name": "Order Desk", "model": "llama3:instruct", "system_prompt": "Help.", "apis": [api]}
    return {"name": "Acme Shop", "assistants": [assistant]}


def test_an_assistant_becomes_an_agent_that_sends_its_static_values(apply, app, model_server, customer_api):
    app["assistants"][0]["apis"][0] |= {
        "headers": {"Authorization": "Bearer ${SHOP_TOKEN}", "X-Version": 2},
        "query": {"region": "north east", "api_key": "literal-key"},
        "path_params": {"id": "a/1"},
    }
    report = apply(app, deploy="production")
    assert report.notes == ["order_desk: Callboard leaves out model."]
    model_server.script(calls("orderStatus"), says("Shipped."))
    ApiClient(Workspace.objects.get(name="acme_shop")).start("order_desk").send("Where is my order?")
    assert model_server.last_tools["orderStatus"]["parameters"]["properties"] == {}
    assert customer_api.last.target == "/orders/a%2F1?region=north%20east&api_key=literal-key"
    assert customer_api.last.headers["Authorization"] == "Bearer shop-token-1234"
    assert customer_api.last.headers["X-Version"] == "2"
    assert sorted(Secret.unscoped.values_list("name", flat=True)) == ["shop_api_api_key", "shop_token"]
    assert apply(app, deploy="production").changes == []


def test_every_way_of_giving_the_schema_makes_the_same_tool(apply, app, customer_api):
    apply(app)
    expected = read_draft(Agent.unscoped.get())
    customer_api.answer("GET", "/openapi.yaml", SHOP_DOCUMENT.encode())
    for schema in (SHOP_DOCUMENT, f"{customer_api.url}/openapi.yaml"):
        app["assistants"][0]["apis"][0]["schema"] = schema
        apply(app)
        assert read_draft(Agent.unscoped.get()) == expected


def test_the_app_may_sit_under_spec_and_go_to_any_workspace(apply, app):
    del app["assistants"][0]["name"]
    spec = {"assistants": app["assistants"]}
    apply({"kind": "AIApp", "metadata": {"name": "desk"}, "spec": spec}, workspace="acme")
    assert list(Agent.unscoped.values_list("workspace__name", "name", "instructions")) == [("acme", "desk", "Help.")]


def test_a_fault_names_its_place(apply, app):
    del app["assistants"][0]["apis"][0]["schema"]
    with pytest.raises(Refused, match=r"acme.yaml: assistants\[0\]: apis\[0\]: schema: Give the OpenAPI document"):
        apply(app)


def test_scripts_come_from_text_or_from_each_file_that_matches(apply, app, write):
    for name in ("joke", "poem"):
        write(f"Description: Writes a {name}.\n\nWrite a {name}.", f"{name}.gpt")
    summary = {"name": "Sum up", "description": "Summarises a text.", "content": "Param: text: The text\n\nSum it up."}
    app["assistants"][0] |= {"apis": None, "gptscripts": [{"file": "*.gpt"}, summary]}
    apply(app, deploy="production")
    assert [(skill.name, skill.tool.description) for skill in read_draft(Agent.unscoped.get()).skills] == [
        ("Sum_up", "Summarises a text."),
        ("joke", "Writes a joke."),
        ("poem", "Writes a poem."),
    ]
    assert apply(command("export", "acme_shop"), deploy="production").changes == []
