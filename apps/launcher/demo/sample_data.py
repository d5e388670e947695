"""What the sample API knows: invented weather, and a shop whose changes last until the demo stops."""

import random
from collections.abc import Collection
from datetime import date
from typing import Any

Reply = tuple[int, Any]

CONDITIONS = ("sunny", "partly cloudy", "cloudy", "light rain", "windy", "foggy")
CUSTOMERS = {"maya": "Maya Chen", "omar": "Omar Haddad"}
ORDERS = (
    (1001, "Maya Chen", "delivered", ["Two-person tent"], 249.0),
    (1002, "Omar Haddad", "shipped", ["Hiking boots", "Wool socks"], 158.5),
    (1003, "Maya Chen", "processing", ["Rain jacket"], 119.0),
    (1004, "Omar Haddad", "processing", ["Camping stove", "Head torch"], 87.9),
)


def refuse(status: int, message: str) -> Reply:
    return status, {"error": message}


def get_weather(place: str) -> Reply:
    """The same all day for one place."""
    if not place.strip():
        return refuse(400, "Give the place as cityName.")
    dice = random.Random(f"{place.strip().casefold()} {date.today()}")
    return 200, {"place": place.strip(), "temperature_c": dice.randint(3, 31), "conditions": dice.choice(CONDITIONS)}


class Shop:
    def __init__(self) -> None:
        fields = ("id", "customer", "status", "items", "total_usd")
        self.orders: dict[str, dict[str, Any]] = {str(row[0]): dict(zip(fields, row, strict=True)) for row in ORDERS}
        self.leads = [{"id": 1, "name": "Priya Rao", "email": "priya@example.com", "interest": "Tents for a school"}]

    def list_orders(self, customers: Collection[str], status: str = "") -> Reply:
        """Here and below, `customers` are those whose orders the caller may see."""
        return 200, [o for o in self.orders.values() if o["customer"] in customers and status in ("", o["status"])]

    def get_order(self, customers: Collection[str], number: str) -> Reply:
        order = self.orders.get(number)
        if not (order and order["customer"] in customers):
            return refuse(404, f"This customer has no order {number}.")
        return 200, order

    def cancel_order(self, customers: Collection[str], number: str) -> Reply:
        status, order = self.get_order(customers, number)
        if status == 200:
            if order["status"] != "processing":
                return refuse(409, f"Order {number} is already {order['status']}, so it cannot be cancelled.")
            order["status"] = "cancelled"
        return status, order

    def create_lead(self, lead: Any) -> Reply:
        if not (isinstance(lead, dict) and lead.get("name") and lead.get("email")):
            return refuse(400, "Send a JSON object with a name and an email.")
        self.leads.append({"id": len(self.leads) + 1} | {key: lead.get(key) for key in ("name", "email", "interest")})
        return 201, self.leads[-1]
