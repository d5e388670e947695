from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from apps.inference.conversation import Choice, Conversation, Exchange, Function, Intent
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import respond
from tests.support.use_cases import find_model

NOW = datetime(2027, 1, 1, 23, 30, tzinfo=ZoneInfo("America/New_York"))


def takes(required=(), **properties):
    properties = {name: {"type": each} if isinstance(each, str) else each for name, each in properties.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


WEATHER = Function("get_weather", "Gets the weather for a city.", takes(["city"], city="string", days="integer"))
ORDER = Function("get_order", "Looks up an order.", takes(["id", "customer"], id="integer", customer="string"))


class Outcome:
    def __init__(self, items, stages):
        self.choices = [item for item in items if isinstance(item, Choice)]
        self.intents = [item for item in items if isinstance(item, Intent)]
        self.text = "".join(item for item in items if isinstance(item, str))
        self.stages = stages


def converse(message, steps=(), intents=(), **fields):
    current = Exchange(message, steps, intents=intents)
    return Conversation(**{"instructions": "Be brief.", "now": NOW, **fields}, current=current)


@pytest.fixture(autouse=True)
def no_downloads(settings):
    settings.USE_EMBEDDINGS = False


@pytest.fixture
def ask():
    """Runs one round."""

    def run(message, *, functions=(WEATHER, ORDER), model=None, **fields):
        stages = []
        items = list(respond(model or find_model(1, ""), Catalogue(functions), converse(message, **fields), stages))
        return Outcome(items, stages)

    return run
