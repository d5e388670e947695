import pytest

from apps.inference.conversation import Function
from tests.inference.conftest import takes
from tests.support.small_model import SmallModel

SEARCH = Function("search_products", "Finds products.", takes(words="string"))
STOCK = Function("get_stock", "Counts what is left of a product.", takes(["product_id"], product_id="string"))
BOOKING = Function("get_booking", "Gets a booking.", takes(["booking_id"], booking_id="string"))
CHANGE = Function(
    "change_booking",
    "Changes a booking.",
    takes(["booking_id"], booking_id="string", nights={"type": "integer", "maximum": 8}, waive_fee="boolean"),
    is_write=True,
)
CANCEL = Function("cancel_booking", "Cancels a booking.", takes(["booking_id"], booking_id="string"), is_write=True)
HOTEL = [BOOKING, CHANGE, CANCEL]


@pytest.fixture(autouse=True)
def small(model_server, settings):
    settings.MODEL_STRATEGY = "staged"
    model_server.describe(owned_by="llamacpp")
    model = SmallModel()
    model_server.otherwise = model.reply
    yield model
    assert (model.calls, model.texts) == ([], [])
