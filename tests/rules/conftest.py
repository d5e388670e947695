import pytest

from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import says

UNSHIPPED = {
    "command": "cancelOrder",
    "lookups": {"order": {"command": "getOrder", "arguments": {"id": "args.id"}}},
    "require": 'order.status == "pending"',
    "message": "An order can be cancelled only before it ships.",
}
SMALL_REFUND = {"command": "refundOrder", "require": "args.cents <= 5000", "otherwise": "teammate"}


def describe_shop(url, **commands):
    def operation(name, *in_path, **body):
        parameters = [{"name": n, "in": "path", "required": True, "schema": {"type": "integer"}} for n in in_path]
        schema = {"type": "object", "properties": {key: {"type": kind} for key, kind in body.items()}}
        entry = {"operationId": name, "summary": f"Runs {name}.", "parameters": parameters}
        entry["responses"] = {"200": {"description": "Done."}}
        return entry | ({"requestBody": {"content": {"application/json": {"schema": schema}}}} if body else {})

    paths = {
        "/me": {"get": operation("signIn")},
        "/orders": {"get": operation("listOrders")},
        "/orders/{id}": {
            "get": operation("getOrder", "id"),
            "patch": operation("updateOrder", "id", address="string", note="string", discount="integer"),
        },
        "/orders/{id}/cancel": {"post": operation("cancelOrder", "id", reason="string")},
        "/orders/{id}/refunds": {"post": operation("refundOrder", "id", cents="integer")},
    }
    document = {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}
    return {"name": "shop", "openapi": {"document": document, "url": url}, "commands": commands}


@pytest.fixture
def orders(customer_api, model_server):
    """The API's own records, which a test may change at any moment."""
    orders = {
        1: {"id": 1, "title": "Tent", "status": "pending", "owner": "maya", "address": "1 Elm St", "cost": 80},
        2: {"id": 2, "title": "Boots", "status": "shipped", "owner": "omar", "address": "9 Oak St", "cost": 30},
    }
    customer_api.on("GET", "/orders", lambda request, handler: handler.reply(list(orders.values())))
    for number, order in orders.items():
        customer_api.on("GET", f"/orders/{number}", lambda request, handler, order=order: handler.reply(order))
    model_server.otherwise = lambda body: says("All right.")
    return orders


@pytest.fixture
def make_shop(workspace, customer_api, orders):
    def make(*rules, commands=None, **fields):
        tool = make_tool(workspace, describe_shop(customer_api.url, **commands or {}))
        deploy(agent := make_agent(workspace, tool, rules=list(rules), **fields))
        return agent

    return make


@pytest.fixture
def writes(customer_api):
    return lambda: [request.path for request in customer_api.received if request.method != "GET"]
