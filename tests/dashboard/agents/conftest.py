import pytest

from tests.support.building import function_entry, make_agent, make_tool


@pytest.fixture
def weather(workspace, customer_api):
    customer_api.answer("GET", "/weather", {"temperature": 21})
    entry = function_entry("get_weather", f"{customer_api.url}/weather", auth={"bearer": "token"}, city="string")
    return make_tool(workspace, entry, secrets={"token": "workspace-token"})


@pytest.fixture
def refund(workspace, customer_api):
    return make_tool(workspace, function_entry("refund", f"{customer_api.url}/refunds", method="POST", order="integer"))


@pytest.fixture
def agent(workspace, weather, refund, model_server):
    return make_agent(workspace, weather, refund)
