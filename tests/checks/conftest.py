from io import StringIO

import pytest
from django.core.management import call_command

from apps.checks.editing import read_check
from apps.checks.models import Check
from apps.core.formats.yaml_writing import write_yaml
from apps.workspace_files.files import apply_file
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.use_cases import save_check

ENVIRON = {"SHOP_TOKEN": "shop-token-1234"}
SHOP_DOCUMENT = """\
openapi: 3.0.3
info: {title: Shop, version: "1"}
paths:
  /orders/{id}:
    get:
      operationId: orderStatus
      description: Looks up an order.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: region, in: query, schema: {type: string}}
    delete:
      operationId: cancelOrder
      description: Cancels an order.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
"""


def order_check(name="order", **turn):
    call = {"command": "orderStatus", "arguments": {"id": "42"}, "reply": {"status": "shipped"}}
    turn = {"message": "Where is order 42?", "calls": [call], "answer_contains": ["shipped"]} | turn
    return {"name": name, "turns": [turn]}


def add_check(agent, entry):
    return save_check(check=Check(agent=agent), spec=read_check(entry), actor=None)


def command(*arguments):
    """Returns what a management command prints."""
    call_command(*map(str, arguments), stdout=(output := StringIO()), stderr=StringIO())
    return output.getvalue()


@pytest.fixture
def agent(workspace, customer_api):
    url = f"{customer_api.url}/orders/{{id}}"
    status = function_entry("orderStatus", url, id="string", region="string", required=["id"])
    cancel = function_entry("cancelOrder", url, method="DELETE", id="string")
    return make_agent(workspace, make_tool(workspace, status), make_tool(workspace, cancel))


@pytest.fixture
def file(customer_api):
    """A workspace file's content, for a test to change."""
    shop = {"name": "shop", "type": "openapi", "openapi": {"file": "shop.yaml", "url": customer_api.url}}
    weather = function_entry("weather", f"{customer_api.url}/now?units=metric", city="string")
    return {
        "workspace": "acme",
        "secrets": {"shop_token": {"env": "SHOP_TOKEN"}},
        "tools": [weather, shop | {"auth": {"bearer": "shop_token"}}],
        "agents": [
            {
                "name": "support",
                "instructions": "You help Acme's customers.",
                "skills": ["weather", "shop"],
                "metadata": {"x-tool-parameters": {"openapi:orderStatus": {"region": "eu"}}},
            }
        ],
    }


@pytest.fixture
def write(tmp_path):
    (tmp_path / "shop.yaml").write_text(SHOP_DOCUMENT)

    def write(content, name="acme.yaml"):
        (tmp_path / name).write_text(content if isinstance(content, str) else write_yaml(content))
        return tmp_path / name

    return write


@pytest.fixture
def apply(db, write):
    return lambda content, **options: apply_file(write(content), **{"environ": ENVIRON} | options)
