from dataclasses import replace

import pytest

from apps.inference.conversation import Exchange, Function, Step
from tests.inference.conftest import takes
from tests.support.small_model import SmallModel


def write(name, description, required=(), **properties):
    return Function(name, description, takes(required, **properties), is_write=True)


def read(name, description, required=(), **properties):
    return Function(name, description, takes(required, **properties))


MOMENT = {"type": "string", "format": "date-time"}
SEARCH = read("search_products", "Finds products.", query="string")
STOCK = read("get_stock", "Counts what is left of a product.", ["product_id"], product_id="string")
BOOKING = read("get_booking", "Gets a booking.", ["booking_id"], booking_id="string")
CHANGE = write(
    "change_booking",
    "Changes a booking.",
    ["booking_id"],
    booking_id="string",
    nights={"type": "integer", "maximum": 8},
    starts_at=MOMENT,
    waive_fee="boolean",
    notes="string",
)
CANCEL = write("cancel_booking", "Cancels a booking.", ["booking_id"], booking_id="string")
HOTEL = [BOOKING, CHANGE, CANCEL]


@pytest.fixture(autouse=True)
def small(model_server, settings):
    settings.MODEL_STRATEGY = "staged"
    model_server.describe(owned_by="llamacpp")
    model = SmallModel()
    model_server.otherwise = model.reply
    yield model
    assert (model.calls, model.texts) == ([], [])


@pytest.fixture
def turn(ask):
    """Runs rounds until there is an answer or a write. `api` has each read's result, or a function that gives it."""

    def run(message, functions, api=None, **fields):
        exchange, writes = Exchange(message), {each.name for each in functions if each.is_write}
        for _ in range(8):
            outcome = ask(message, functions=functions, steps=exchange.steps, intents=exchange.intents, **fields)
            steps = []
            for choice in outcome.choices:
                value = (api or {}).get(choice.name)
                value = value(**choice.arguments) if callable(value) else value
                steps.append(Step(choice.name, choice.arguments, "done", value, is_write=choice.name in writes))
            exchange = Exchange(
                message, [*exchange.steps, *steps], outcome.text, 0, [*exchange.intents, *outcome.intents]
            )
            if not steps or any(step.is_write for step in steps):
                return exchange
        raise AssertionError(f"It keeps calling: {exchange.steps}")

    return run


def list_calls(exchange):
    return [(step.name, step.arguments) for step in exchange.steps]


def declined(exchange):
    return replace(exchange, steps=[replace(step, outcome="declined") for step in exchange.steps])
