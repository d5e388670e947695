import pytest

from apps.checks.editing import read_check
from apps.checks.models import Check
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.use_cases import save_check


def order_check(name="order", **turn):
    call = {"command": "orderStatus", "arguments": {"id": "42"}, "reply": {"status": "shipped"}}
    turn = {"message": "Where is order 42?", "calls": [call], "answer_contains": ["shipped"]} | turn
    return {"name": name, "turns": [turn]}


def add_check(agent, entry):
    return save_check(check=Check(agent=agent), spec=read_check(entry), actor=None)


@pytest.fixture
def agent(workspace, customer_api):
    url = f"{customer_api.url}/orders/{{id}}"
    status = function_entry("orderStatus", url, id="string", region="string", required=["id"])
    cancel = function_entry("cancelOrder", url, method="DELETE", id="string")
    return make_agent(workspace, make_tool(workspace, status), make_tool(workspace, cancel))
