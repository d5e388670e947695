"""The example's API, which enforces nothing, and the example installed in front of it."""

import copy
import gzip
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from django.test import override_settings

from apps.inference.servers import discovery
from apps.tenants.models import Workspace
from apps.workspace_files.applying.files import apply_file
from benchmarks.conversations.apis.serving import Refusal, Reply, Request, serve
from benchmarks.conversations.apis.shop import DATA, Record, Shop
from benchmarks.conversations.transcripts import Call
from tests.support.api_client import ApiClient
from tests.support.model_server import ModelServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "retail"
WRITES = {
    "cancel_pending_order": "cancelOrder",
    "modify_pending_order_address": "changeOrderAddress",
    "modify_pending_order_payment": "changeOrderPayment",
    "modify_pending_order_items": "changeOrderItems",
    "exchange_delivered_order_items": "exchangeItems",
    "return_delivered_order_items": "returnItems",
    "modify_user_address": "updateCustomerAddress",
}


class OpenShop(Shop):
    """Does whatever it is asked to a record that exists."""

    def __init__(self) -> None:
        super().__init__()
        self.document = yaml.safe_load((EXAMPLE / "shop.yaml").read_text())
        self.start = json.loads(self.original)
        products = self.start["products"].values()
        self.items = {
            k: v | {"product_id": p["product_id"], "name": p["name"]}
            for p in products
            for k, v in p["variants"].items()
        }
        self.restore()

    def restore(self) -> None:
        self.data = {name: dict(table) for name, table in self.start.items()}
        self.exchanges.clear()

    def respond(self, request: Request, call: Call) -> Reply:
        if call.command == "getItems":
            call = Call(call.command, {"item_ids": call.arguments.get("item_ids", "").split(",")})
        return super().respond(request, call)

    def perform(self, call: Call) -> None:
        assert self.respond(Request("POST", "", b"", f"Bearer {self.token}"), call).status == 200

    def get_items(self, item_ids: list[str]) -> list[Record]:
        if unknown := set(item_ids) - self.items.keys():
            raise Refusal(404, f"There is no item {min(unknown)}.")
        return [self.items[item_id] for item_id in item_ids]

    def change_order_payment(self, order_id: str, payment_method_id: str) -> Record:
        order, total = self._find_order(order_id), self.get_order(order_id)["total"]
        self._charge(order, -total)
        self._charge(order, total, payment_method_id)
        return self.get_order(order_id)

    def change_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        order = self._find_order(order_id)
        due, places = 0.0, dict(enumerate(order["items"]))
        for old, new in zip(item_ids, self.get_items(new_item_ids), strict=False):
            if (at := next((at for at, item in places.items() if item["item_id"] == old), None)) is not None:
                due += new["price"] - places.pop(at)["price"]
                order["items"][at] = {key: new[key] for key in order["items"][at]}
        self._charge(order, round(due, 2), payment_method_id)
        order["status"] = "pending (items modified)"
        return self.get_order(order_id)

    def exchange_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        swaps = sorted(zip(item_ids, new_item_ids, strict=False))
        self._find_order(order_id).update(status="exchange requested", swaps=swaps, settled_by=payment_method_id)
        return self.get_order(order_id)

    def return_items(self, order_id: str, item_ids: list[str], payment_method_id: str) -> Record:
        changes = {"returned_item_ids": sorted(item_ids), "settled_by": payment_method_id}
        self._find_order(order_id).update(status="return requested", **changes)
        return self.get_order(order_id)

    def _find_user(self, customer_id: str) -> Record:
        return self._own("users", super()._find_user(customer_id)["user_id"])

    def _find_order(self, order_id: str, status: str = "") -> Record:
        return self._own("orders", super()._find_order(order_id)["order_id"])

    def _own(self, table: str, key: str) -> Record:
        """Copied when it is first touched, so that restoring the data is quick."""
        if self.data[table][key] is self.start[table][key]:
            self.data[table][key] = copy.deepcopy(self.start[table][key])
        return self.data[table][key]

    def _charge(self, order: Record, amount: float, method_id: str = "") -> None:
        method_id = method_id or order["payment_history"][-1]["payment_method_id"]
        method = self._find_user(order["user_id"])["payment_methods"].get(method_id, {})
        if "balance" in method:
            method["balance"] = round(method["balance"] - amount, 2)
        entry = {"transaction_type": "payment" if amount > 0 else "refund", "amount": round(abs(amount), 2)}
        order["payment_history"].append(entry | {"payment_method_id": method_id})


def read_tasks(shop: OpenShop) -> list[tuple[str, str, list[Call]]]:
    """Each task that writes: its id, its customer and its writes."""
    tasks = []
    for task in map(json.loads, gzip.decompress(DATA.with_name("tasks.jsonl.gz").read_bytes()).splitlines()):
        writes = [
            Call(
                WRITES[action["name"]], {k.replace("user_id", "customer_id"): v for k, v in action["arguments"].items()}
            )
            for action in task["actions"]
            if action["name"] in WRITES
        ]
        if writes:
            first = writes[0].arguments
            tasks.append(
                (task["id"], first.get("customer_id") or shop.start["orders"][first["order_id"]]["user_id"], writes)
            )
    return tasks


@contextmanager
def open_example() -> Iterator[tuple[OpenShop, ApiClient]]:
    """Deploys the example as `support`, and again as `ruled`, without its tasks, and `plain`, without rules either."""
    shop = OpenShop()
    with serve(shop), override_settings(ALLOWED_NETWORKS=[shop.origin.removeprefix("http://")]):
        file: Any = yaml.safe_load((EXAMPLE / "workspace.yaml").read_text())
        file["tools"][0]["openapi"] = {"document": shop.document, "url": shop.url}
        [agent] = file["agents"]
        file["agents"] += [agent | {"name": "ruled", "tasks": []}, agent | {"name": "plain", "tasks": [], "rules": []}]
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "workspace.json")).write_text(json.dumps(file))
            apply_file(path, deploy="production", environ={"SHOP_TOKEN": shop.token})
        yield shop, ApiClient(Workspace.objects.get(name="retail"))


@contextmanager
def script_model() -> Iterator[ModelServer]:
    model = ModelServer()
    discovery.forget()
    try:
        with override_settings(MODEL_URL=model.url):
            yield model
    finally:
        model.stop()
