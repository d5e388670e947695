import numpy as np
import pytest
from huggingface_hub import constants

from apps.core.embeddings import encoders
from apps.inference.conversation import Exchange, Function, Step
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.shortlist import index, rank, shortlist
from tests.inference.conftest import WEATHER, converse, takes
from tests.support.model_server import says

THINGS = ["invoice", "ticket", "warehouse", "employee", "coupon", "vehicle", "lesson", "recipe", "playlist", "patient"]
FUNCTIONS = [
    *(
        Function(f"{verb}_{thing}", f"{verb}s one {thing}.", {})
        for verb in ("list", "create", "archive")
        for thing in THINGS
    ),
    WEATHER,
    Function("getOrder", "Looks up an order's delivery status.", takes(id="string")),
    Function("cancel_booking", "Cancels a booking.", takes(id="string")),
    Function("cancel_order", "Cancels an order.", takes(id="string")),
    Function("digest", "Summarizes a text.", {}),
    Function("op_17", "Runs the procedure.", {}, ("I want my money back",)),
]


def best(message, **fields):
    return next(iter(rank(Catalogue(FUNCTIONS), converse(message, **fields), 5)))


def offered(message, functions=FUNCTIONS, **fields):
    return [offer.function.name for offer in shortlist(Catalogue(functions), converse(message, **fields), 4, [])]


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.real_model)], ids=["words", "meaning"])
def either_way(request, settings):
    settings.USE_EMBEDDINGS = request.param


def test_a_small_catalogue_is_offered_whole_in_its_own_order():
    assert offered("cancel my order", FUNCTIONS[-4:]) == [function.name for function in FUNCTIONS[-4:]]


@pytest.mark.parametrize(("message", "name"), [("Summarise this", "digest"), ("Can I get my money back?", "op_17")])
def test_spellings_and_example_phrasings_find_their_function(either_way, message, name):
    assert best(message) == name


def test_a_follow_up_keeps_its_functions(either_way):
    assert best("Paris", history=[Exchange("What's the weather?", [], "Where?")]) == "get_weather"
    looked_up = [Exchange("Where is 42?", [Step("getOrder", {"id": "42"}, "done")], "On its way.")]
    assert {"cancel_order", "getOrder"} <= set(offered("cancel it", history=looked_up))


def test_a_follow_up_encodes_only_its_own_message(monkeypatch):
    encoded = []

    class Recorder:
        def get(self):
            return self

        def finds_foreign(self, text):
            return False

        def encode(self, texts):
            encoded.extend(texts)
            return np.ones((len(texts), 1))

    monkeypatch.setattr(index, "ENGLISH", Recorder())
    rank(catalogue := Catalogue(FUNCTIONS), converse("Where is 42?"), 5)
    encoded.clear()
    for steps in ([], [Step("getOrder", {"id": "42"}, "done")]):
        rank(catalogue, converse("cancel it", history=[Exchange("Where is 42?", steps, "On its way.")]), 5)
    assert encoded == ["cancel it"]


def test_a_change_of_subject_is_followed(either_way):
    history = [Exchange("What's the weather in Oslo?", [Step("get_weather", {}, "done")], "Cold.")]
    assert "create_ticket" in offered("Now create a ticket", history=history)


def test_a_withheld_function_stays_out_even_if_it_was_just_called():
    history = [Exchange("Weather?", [Step("get_weather", {}, "done")], "Cold.")]
    assert "get_weather" not in offered("weather", history=history, withheld=frozenset({"get_weather"}))


def test_the_prompt_does_not_grow_with_the_catalogue(ask, model_server):
    model_server.otherwise = lambda body: says("Sunny.")
    for size in (20, 2000):
        ask("Weather?", functions=[*(Function(f"f{n:04}", "Does a thing.", {}) for n in range(size - 1)), WEATHER])
        assert "get_weather" in model_server.last_tools
    small, large = (len(request.body) for request in model_server.received[-2:])
    assert large == small


def test_words_alone_rank_while_the_encoder_cannot_be_downloaded(settings, tmp_path, monkeypatch):
    settings.USE_EMBEDDINGS, settings.MODEL_CACHE_DIR = True, tmp_path
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(index, "ENGLISH", encoders.Source("nobody/nothing", "model.onnx", None, 1))
    assert best("What's the weather?") == "get_weather"


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("Will I need an umbrella?", "get_weather"),
        ("Quel temps fait-il à Paris ?", "get_weather"),
        ("Ich will meine Bestellung stornieren", "cancel_order"),
        ("Quiero cancelar mi reserva", "cancel_booking"),
        ("明天北京天气怎么样", "get_weather"),
        ("Покажи список сотрудников", "list_employee"),
    ],
)
def test_meaning_finds_a_function_in_other_words_and_languages(settings, message, name):
    settings.USE_EMBEDDINGS = True
    assert name in offered(message)
