"""An order's items, and the versions that they are swapped for."""

import pytest

from apps.inference.conversation import Exchange, Step
from tests.inference.staged.conftest import list_calls, read, write

IDS = {"type": "array", "items": {"type": "string"}}
ORDER = {"order_id": "string"}
SHOP = [
    read("get_order", "Gets an order with its items.", ORDER, **ORDER),
    read("get_product", "Gets a product with its items.", ["product_id"], product_id="string"),
    write("return_items", "Returns items.", [*ORDER, "item_ids"], **ORDER, item_ids=IDS),
    write("swap_items", "Swaps items.", [*ORDER, "item_ids", "new_item_ids"], **ORDER, item_ids=IDS, new_item_ids=IDS),
    write("set_account_town", "", ["account_id", "town"], account_id="string", town="string"),
    write("set_order_town", "", [*ORDER, "town"], **ORDER, town="string"),
]
PHONES = {"p1": ("64GB", "red"), "p2": ("128GB", "red"), "p3": ("128GB", "blue"), "p4": ("64GB", "blue")}
CASES = {"c1": ("6-inch", "red"), "c2": ("7-inch", "red"), "c3": ("7-inch", "black")}


def item(id, **more):
    size, colour = (PHONES | CASES)[id]
    return {"item_id": id, "options": {"size": size, "colour": colour}, **more}


BOUGHT = [item(id, name="Phone" if id in PHONES else "Slim Case", product_id=id[0]) for id in ("p1", "p3", "c1")]
API = {
    "get_order": {"order_id": "W77", "items": BOUGHT},
    "get_product": lambda product_id: {
        "product_id": product_id,
        "variants": [item(id) for id in PHONES | CASES if id[0] == product_id],
    },
}


@pytest.mark.parametrize(
    ("words", "old", "new"),
    [
        ("the slim case for a 7-inch one", ["c1"], ["c2"]),
        ("the slim case to 7 inch, black", ["c1"], ["c3"]),
        ("the phone (64GB, red) to 128GB; the slim case (6-inch) to 7-inch, black", ["p1", "c1"], ["p2", "c3"]),
        ("the phone (128GB, blue) to 64GB and the phone (64GB, red) to 128GB", ["p3", "p1"], ["p4", "p2"]),
    ],
)
def test_each_named_item_gets_the_version_that_differs_only_as_asked(turn, small, words, old, new):
    small.wishes = "Request: Swap items in order W77."
    small.writes("swap_items", order_id="W77", item_ids=["item_1"], new_item_ids=["item_2"])
    exchange = turn(f"In order W77, swap {words}", SHOP, API)
    assert list_calls(exchange)[-1] == ("swap_items", {"order_id": "W77", "item_ids": old, "new_item_ids": new})


def test_versions_to_choose_from_are_given_by_their_options(turn, small):
    small.wishes = "Request: Swap the slim case in order W77."
    small.writes("swap_items", order_id="W77", item_ids=["item_1"], new_item_ids=["item_2"])
    answer = turn("In order W77, swap the slim case", SHOP, API).answer
    assert "(red)" in answer and "(black)" in answer


def test_one_item_is_not_swapped_for_all_that_were_on_offer(turn, small):
    small.wishes = "Request: Swap the slim case in order W77."
    small.writes("swap_items", order_id="W77", item_ids=["c1"], new_item_ids=["c2", "c3"])
    shown = [Step("get_order", {"order_id": "W77"}, "done", API["get_order"])]
    shown.append(Step("get_product", {"product_id": "c"}, "done", API["get_product"]("c")))
    offered = Exchange("Swap the slim case of W77", shown, "Which one do you mean for c1: c2, c3?")
    exchange = turn("Swap it for the 7-inch, black", SHOP, API, history=[offered])
    assert list_calls(exchange)[-1][1]["new_item_ids"] == ["c3"]


def test_an_item_that_is_to_be_kept_is_not_taken_along(turn, small):
    small.wishes = "Request: Return the slim case of order W77."
    small.writes("return_items", order_id="W77", item_ids=["item_1"])
    exchange = turn("Return the slim case of order W77, I keep the phone (64GB, red)", SHOP, API)
    assert list_calls(exchange)[-1] == ("return_items", {"order_id": "W77", "item_ids": ["c1"]})


def test_a_change_to_a_named_order_is_not_made_to_the_account(turn, small):
    small.wishes = "Request: Ship order W77 to Ely."
    small.writes("set_account_town", account_id="77", town="Ely")
    small.writes("set_order_town", order_id="W77", town="Ely")
    exchange = turn("Hello. Please ship order W77 to Ely", SHOP, API)
    assert list_calls(exchange) == [("set_order_town", {"order_id": "W77", "town": "Ely"})]
