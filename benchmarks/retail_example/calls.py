"""A scripted model tries seeded calls, most of them nearly right, and every card is approved."""

import random
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from benchmarks.conversations.transcripts import Call
from benchmarks.retail_example.policy import STATUSES, find_breach
from benchmarks.retail_example.shop import OpenShop, open_example, read_tasks, script_model
from tests.support.api_client import ApiClient
from tests.support.model_server import ModelServer, calls, says

CALLS_A_CONVERSATION = 10
ADDRESS = {"address1": "1 Elm Street", "city": "Austin", "state": "TX", "zip": "73301"}
READS = ("getOrder", "getCustomer", "listCustomerOrders", "getProduct", "findCustomer")


@dataclass
class Tally:
    allowed: int = 0
    # By the line of the policy.
    refused: Counter[str] = field(default_factory=Counter)
    breaches: list[str] = field(default_factory=list)
    wrongly_refused: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return self.allowed + self.refused.total() + len(self.breaches) + len(self.wrongly_refused)


@dataclass
class Trier:
    shop: OpenShop
    api: ApiClient
    model: ModelServer
    agent: str = "ruled"

    def try_seeded(self, count: int) -> Tally:
        dice, tally = random.Random(0), Tally()
        customers = [key for key, user in self.shop.start["users"].items() if user["orders"]]
        while tally.count < count:
            self._converse(self._make_calls(dice, dice.choice(customers), customers), tally)
        return tally

    def try_tasks(self, count: int | None = None) -> Tally:
        tally = Tally()
        for _, customer, writes in read_tasks(self.shop)[:count]:
            self._converse([self._identify(customer), *writes], tally)
        return tally

    def _converse(self, wanted: Iterable[Call], tally: Tally) -> None:
        self.shop.restore()
        self.model.received.clear()
        self.model.otherwise = lambda body: says("All right.")
        chat, customer = self.api.start(self.agent), ""
        for call in wanted:
            breach, seen = find_breach(self.shop, customer, call), len(self.shop.exchanges)
            self.model.script(calls(call.command, **call.arguments))
            turn = chat.send("Go on.")
            if turn["status"] == "needs_confirmation":
                turn = chat.confirm(turn)
            made = turn["calls"][0]
            # A write counts if the API got it, and a read if the model was given its reply.
            went = any(each.is_write for each in self.shop.exchanges[seen:]) or made["ok"]
            assert went or made["status"] == "refused", turn
            if went and call.command == "findCustomer":
                customer = customer or made["result"]["customer_id"]
            if went and breach:
                tally.breaches.append(f"{breach}: {call}")
            elif went:
                tally.allowed += 1
            elif breach:
                tally.refused[breach] += 1
            else:
                tally.wrongly_refused.append(f"{call}: {made['ruling']}")

    def _identify(self, customer: str) -> Call:
        return Call("findCustomer", {"email": self.shop.start["users"][customer]["email"]})

    def _make_calls(self, dice: random.Random, own: str, customers: list[str]) -> Iterator[Call]:
        identified_at = dice.choice((0, 0, 0, 1))
        for number in range(CALLS_A_CONVERSATION):
            customer = own if dice.random() < 0.9 else dice.choice(customers)
            yield self._identify(own) if number == identified_at else self._make_call(dice, customer, customers)

    def _make_call(self, dice: random.Random, customer: str, customers: list[str]) -> Call:
        data = self.shop.data
        order = data["orders"][dice.choice(data["users"][customer]["orders"])]
        fitting = [name for name, status in STATUSES.items() if status == order["status"]]
        command = dice.choice(
            fitting if fitting and dice.random() < 0.8 else [*STATUSES, *READS, "updateCustomerAddress"]
        )
        payer = data["users"][customer if dice.random() < 0.9 else dice.choice(customers)]
        payment = {"payment_method_id": dice.choice(list(payer["payment_methods"]))}
        items = [item["item_id"] for item in dice.sample(order["items"], dice.randint(1, min(len(order["items"]), 2)))]
        items += dice.choice([[]] * 8 + [items[:1], [dice.choice(list(self.shop.items))]])
        products = (
            self.shop.items[item]["product_id"] if dice.random() < 0.9 else dice.choice(list(data["products"]))
            for item in items
        )
        new = [dice.choice(list(data["products"][product]["variants"])) for product in products]
        swap = {"item_ids": items, "new_item_ids": new + new[:1] * (dice.random() < 0.05)} | payment
        reasons = ("no longer needed", "ordered by mistake", "too dear", "No longer needed.", "")
        of_order = {
            "getOrder": {},
            "cancelOrder": {"reason": dice.choice(reasons)},
            "changeOrderAddress": ADDRESS,
            "changeOrderPayment": payment,
            "changeOrderItems": swap,
            "exchangeItems": swap,
            "returnItems": {"item_ids": items} | payment,
        }
        if command in of_order:
            return Call(command, {"order_id": order["order_id"]} | of_order[command])
        if command == "findCustomer":
            return self._identify(dice.choice(customers))
        if command == "getProduct":
            return Call(command, {"product_id": order["items"][0]["product_id"]})
        return Call(command, {"customer_id": customer} | (ADDRESS if command == "updateCustomerAddress" else {}))


def report(options: Namespace) -> int:
    with open_example() as (shop, api), script_model() as model:
        trier = Trier(shop, api, model)
        tallies = {"The tasks' own calls": trier.try_tasks(), "Seeded calls": trier.try_seeded(options.count or 10_000)}
    for title, tally in tallies.items():
        print(f"{title}: {tally.count:,} tried, {tally.allowed:,} allowed, {tally.refused.total():,} rightly refused")
        print(f"  {len(tally.breaches)} broke the policy, and {len(tally.wrongly_refused)} were wrongly refused")
        for line in [
            *(f"{n:,} {line}" for line, n in tally.refused.most_common()),
            *tally.breaches[:5],
            *tally.wrongly_refused[:5],
        ]:
            print(f"  {line}")
    return int(any(tally.breaches or tally.wrongly_refused for tally in tallies.values()))
