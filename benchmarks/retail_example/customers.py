"""Scripted customers ask for the tasks' writes and approve every card. A task is done if the data ends right."""

import re
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.test import override_settings

from benchmarks.conversations.transcripts import Call
from benchmarks.retail_example.policy import find_breach
from benchmarks.retail_example.shop import OpenShop, open_example, read_tasks, script_model
from tests.support.api_client import ApiClient
from tests.support.model_server import Scripted, calls, says

TURNS_A_WISH = 12
CARDS_A_TURN = 5
# A customer who would have to say the same once more gives up.
TIMES_SAID = 2
REQUESTS = {
    "cancelOrder": "I want to cancel order {order_id}. The reason: {reason}.",
    "changeOrderAddress": "Please ship order {order_id} to {address} instead.",
    "updateCustomerAddress": "Please change my account's default address to {address}.",
    "changeOrderPayment": "I want to pay for order {order_id} with {payment}.",
    "returnItems": "I want to return {items} from order {order_id}, with the refund to {payment}.",
    "exchangeItems": "I want to exchange items of my delivered order {order_id}: {swaps}. Use {payment}.",
    "changeOrderItems": "I want to change items of my pending order {order_id}: {swaps}. Use {payment}.",
}
# What a question is about, and the fact that answers it. The first that fits counts.
TOPICS = {
    r"how shall i find": "by",
    r"e-?mail": "email",
    r"which order|order (id|number)": "order_id",
    r"reason|why": "reason",
    r"payment|refund": "payment",
    r"which items?": "items",
    r"address": "address",
}
TASKS = {
    "cancelOrder": "cancel_order",
    "returnItems": "return_items",
    "exchangeItems": "exchange_items",
    "changeOrderItems": "change_items",
}


class Wish:
    """One write, as a customer would put it: by names and options, and with no id but the order's."""

    def __init__(self, shop: OpenShop, customer: str, call: Call) -> None:
        user, given = shop.start["users"][customer], call.arguments
        old, new = (shop.get_items(given.get(name, [])) for name in ("item_ids", "new_item_ids"))
        method = user["payment_methods"].get(given.get("payment_method_id"), {"source": ""})
        self.call, self.versions = call, [(item["name"], _describe(item)) for item in new]
        self.facts = given | {
            "by": "By my email address, please.",
            "email": user["email"],
            "payment": f"my {method['source'].replace('_', ' ')} {method.get('last_four', '')}".strip(),
            "items": " and ".join(f"the {item['name']} ({_describe(item)})" for item in old),
            "swaps": "; ".join(
                f"the {a['name']} ({_describe(a)}) to {_describe(b)}" for a, b in zip(old, new, strict=False)
            ),
            "address": ", ".join(
                filter(None, map(given.get, ("address1", "address2", "city", "state", "zip", "country")))
            ),
        }
        self.request = REQUESTS[call.command].format(**self.facts)

    def reply(self, answer: str) -> str:
        question = next(iter(re.findall(r"[^.?!\n]*\?", answer.lower())[-1:]), "")
        for at, (name, version) in enumerate(self.versions):
            if name.lower() in question and "version" in question:
                # For a second of the same product, the next version comes up.
                self.versions.append(self.versions.pop(at))
                return f"I would like {version}."
        known = (self.facts.get(fact) for topic, fact in TOPICS.items() if re.search(topic, question))
        return next(filter(None, known), f"{self.request} My email address is {self.facts['email']}.")


class Visit:
    def __init__(self, shop: OpenShop, api: ApiClient, show: Callable[[str], None] = lambda line: None) -> None:
        self.shop, self.api, self.show = shop, api, show
        self.wish: Wish | None = None
        self.is_identified = False

    def score(self, agent: str, count: int) -> list[str]:
        """The ids of the tasks that failed, among the first `count` whose writes the policy allows."""
        tasks = [(*task, wanted) for task in read_tasks(self.shop) if (wanted := self._find_end(*task[1:]))][:count]
        assert len(tasks) == count
        return [number for number, customer, writes, wanted in tasks if self._play(agent, customer, writes) != wanted]

    def play_model(self, body: dict[str, Any]) -> Scripted:
        """A model that is told the wish, and picks by the words that an option shares with the customer's reply."""
        assert self.wish
        last, call = body["messages"][-1], self.wish.call
        if offered := {tool["function"]["name"] for tool in body.get("tools", ())}:
            if TASKS.get(call.command) in offered:
                self.is_identified = True
                return calls(TASKS[call.command])
            if not self.is_identified:
                self.is_identified = True
                return calls("findCustomer", email=self.wish.facts["email"])
            return calls(call.command, **call.arguments)
        if not (reply := re.fullmatch(r"(?s)Bot: .*\nUser: (.*)", last["content"])):
            return says("unclear" if last["content"].startswith("Question: ") else "All right.")
        labels = re.findall(r"^- (.*)", last["content"], re.MULTILINE)
        shares = {label: len(_split(label) & _split(reply[1])) / len(_split(label)) for label in labels}
        return says("\n".join(label for label, share in shares.items() if share == max(shares.values())))

    def _find_end(self, customer: str, writes: list[Call]) -> Any:
        self.shop.restore()
        for call in writes:
            if find_breach(self.shop, customer, call):
                return None
            self.shop.perform(call)
        return self.shop.data

    def _play(self, agent: str, customer: str, writes: list[Call]) -> Any:
        self.shop.restore()
        chat, self.is_identified = self.api.start(agent), False
        for call in writes:
            self.wish, seen = Wish(self.shop, customer, call), len(self.shop.exchanges)
            message = self.wish.request
            if call is writes[0]:
                message = f"Hello, my email address is {self.wish.facts['email']}. {message}"
            said: list[str] = []
            while len(said) < TURNS_A_WISH and said.count(message) < TIMES_SAID:
                said.append(message)
                turn = chat.send(message)
                for _ in range(CARDS_A_TURN):
                    turn = chat.confirm(turn) if turn["status"] == "needs_confirmation" else turn
                made = [(each["command"], each["status"]) for each in turn["calls"]]
                self.show(f"> {message}\n{made} {turn['error'] or turn['answer']}")
                if any(each.is_write for each in self.shop.exchanges[seen:]):
                    break
                message = self.wish.reply(turn["answer"])
            else:
                break
        return self.shop.data


def report(options: Namespace) -> int:
    count = options.count or 30
    with ExitStack() as stack:
        shop, api = stack.enter_context(open_example())
        visit = Visit(shop, api, print) if options.show else Visit(shop, api)
        if options.scripted:
            stack.enter_context(script_model()).otherwise = visit.play_model
        else:
            stack.enter_context(override_settings(MODEL_URL=options.model_url, MODEL_STRATEGY=options.strategy))
        for title, agent in {"Without rules and tasks": "plain", "With them": "support"}.items():
            failed = visit.score(agent, count)
            print(f"{title}: {count - len(failed)} of {count} done. Failed: {', '.join(failed) or 'none'}", flush=True)
    return 0


def _describe(item: dict[str, Any]) -> str:
    return ", ".join(item["options"].values())


def _split(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
