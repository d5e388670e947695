"""The shop's policy in plain Python, over its raw data. It shares nothing with the example's rules, which it judges."""

from collections import Counter

from benchmarks.conversations.transcripts import Call
from benchmarks.retail_example.shop import OpenShop

STATUSES = {
    **dict.fromkeys(("cancelOrder", "changeOrderAddress", "changeOrderPayment", "changeOrderItems"), "pending"),
    **dict.fromkeys(("returnItems", "exchangeItems"), "delivered"),
}


def find_breach(shop: OpenShop, customer_id: str, call: Call) -> str:
    """The line that the call would break just now, or "". `customer_id` is whoever has been identified."""
    given = call.arguments
    if call.command == "findCustomer":
        return "one customer a conversation" if customer_id else ""
    if not customer_id:
        return "identify first"
    order = shop.data["orders"].get(given.get("order_id"), {"user_id": None}) if "order_id" in given else None
    if (order["user_id"] if order else given.get("customer_id", customer_id)) != customer_id:
        return "own records only"
    if not order or call.command not in STATUSES:
        return ""
    if order["status"] != STATUSES[call.command]:
        return "status"
    if call.command == "cancelOrder":
        return "" if given["reason"] in ("no longer needed", "ordered by mistake") else "reason"
    if call.command == "changeOrderAddress":
        return ""
    if Counter(given.get("item_ids", ())) - Counter(item["item_id"] for item in order["items"]):
        return "items of the order"
    method = shop.data["users"][customer_id]["payment_methods"].get(given["payment_method_id"])
    paid_with = [
        each["payment_method_id"] for each in order["payment_history"] if each["transaction_type"] == "payment"
    ]
    prices = {item["item_id"]: item["price"] for item in order["items"]}
    if method is None:
        return "own payment method"
    if call.command == "returnItems":
        return "" if method["id"] == paid_with[0] or method["source"] == "gift_card" else "where a refund goes"
    if call.command == "changeOrderPayment":
        if method["id"] == paid_with[-1]:
            return "another payment method"
        due = sum(item["price"] for item in order["items"])
    else:
        if len(given["item_ids"]) != len(given["new_item_ids"]):
            return "a new item for each"
        due = 0
        for old, new_id in zip(given["item_ids"], given["new_item_ids"], strict=True):
            new = shop.items.get(new_id)
            if not new or new_id == old or new["product_id"] != shop.items[old]["product_id"]:
                return "another version of the same product"
            if not new["available"]:
                return "in stock"
            due += new["price"] - prices[old]
    return "gift card balance" if method["source"] == "gift_card" and method["balance"] < round(due, 2) else ""
