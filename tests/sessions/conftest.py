import pytest

from tests.support.building import deploy, function_entry, make_agent, make_tool


@pytest.fixture
def agent(workspace, customer_api, model_server):
    """A deployed agent that can read the weather and an order, and refund one."""
    entries = [
        function_entry("get_weather", f"{customer_api.url}/weather?units=metric", city="string"),
        function_entry("lookup_order", f"{customer_api.url}/orders/{{order_id}}", order_id="integer", region="string"),
        function_entry("refund", f"{customer_api.url}/refunds", method="POST", order_id="integer"),
    ]
    agent = make_agent(workspace, *(make_tool(workspace, entry) for entry in entries))
    deploy(agent)
    return agent


@pytest.fixture
def chat(api, agent):
    return api.start()
