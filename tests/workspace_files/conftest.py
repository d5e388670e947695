import pytest

from apps.core.formats.yaml_writing import write_yaml
from apps.workspace_files.applying.files import apply_file
from tests.support.building import function_entry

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
