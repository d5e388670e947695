"""What the sample API knows: invented weather, and a shop whose changes last until the demo stops."""

import random
from datetime import date
from typing import Any

Reply = tuple[int, Any]

CONDITIONS = ("sunny", "partly cloudy", "cloudy", "light rain", "windy", "foggy")
ORDERS = (
    (1001, "Maya Chen", "delivered", ["Two-person tent"], 249.0),
    (1002, "Omar Haddad", "shipped", ["Hiking boots", "Wool socks"], 158.5),
    (1003, "Lena Novak", "processing", ["Rain jacket"], 119.0),
    (1004, "Sam Okafor", "processing", ["Camping stove", "Head torch"], 87.9),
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

    def list_orders(self, status: str) -> Reply:
        return 200, [order for order in self.orders.values() if status in ("", order["status"])]

    def get_order(self, number: str) -> Reply:
        return (200, self.orders[number]) if number in self.orders else refuse(404, f"There is no order {number}.")

    def cancel_order(self, number: str) -> Reply:
        if order := self.orders.get(number):
            if order["status"] != "processing":
                return refuse(409, f"Order {number} is already {order['status']}, so it cannot be cancelled.")
            order["status"] = "cancelled"
        return self.get_order(number)

    def create_lead(self, lead: Any) -> Reply:
        if not (isinstance(lead, dict) and lead.get("name") and lead.get("email")):
            return refuse(400, "Send a JSON object with a name and an email.")
        self.leads.append({"id": len(self.leads) + 1} | {key: lead.get(key) for key in ("name", "email", "interest")})
        return 201, self.leads[-1]
