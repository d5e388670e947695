from datetime import UTC, datetime

import pytest

from apps.inference.asking.choosing import Question
from apps.inference.asking.options import Option, Wording
from apps.inference.asking.replies import Reader

LABELS = ["Desk Lamp, gold", "Desk Lamp, rose gold", "Floor Fan, white", "Kettle"]
OPTIONS = [Option(label, at) for at, label in enumerate(LABELS)]


@pytest.mark.parametrize(
    ("message", "is_many", "values"),
    [
        ("I would like the rose gold desk lamp, please", False, [1]),
        ("the kettle and the white floor fan", True, [2, 3]),
        ("the kettle and the white floor fan", False, []),
        ("the kettle and the fan", True, []),
        ("not the kettle", False, []),
        ("I don't want the kettle", False, []),
        ("Is the kettle in stock?", False, []),
        ("my sister has broken her kettle again", False, []),
    ],
)
def test_code_reads_only_a_reply_that_plainly_names_its_options(message, is_many, values):
    assert Wording(OPTIONS, message, "en").list_certain(is_many) == values


def test_a_negation_in_another_language_is_left_to_the_model():
    assert Wording(OPTIONS, "nicht Kettle", "de").list_certain(False) == []


@pytest.mark.parametrize(
    ("message", "values"),
    [("Return the kettle and the fan", [2, 3]), ("the kettle and the rest", [0, 1, 2, 3]), ("the light", [0, 1, 2, 3])],
)
def test_beside_a_named_option_the_model_cannot_add_one_that_nothing_hints_at(message, values):
    assert [each.value for each in Wording(OPTIONS, message, "en").list_possible()] == values


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("Hello, I want to send back the floor fan (white) from my last delivery", []),
        ("Hello, I want to send back the floor fan (white) from order 12", [2]),
        ("I want to send back the white floor fan and the lamp", []),
        ("I want to send back the kettle", []),
    ],
)
def test_a_request_answers_for_the_long_labels_that_it_spells_out(message, values):
    assert Wording(OPTIONS, message, "en").list_spelt_out() == values


def test_an_address_given_as_ones_own_needs_no_model():
    reader = Reader(None, datetime(2027, 1, 4, tzinfo=UTC), "en", [])
    request = "My email address is kim@mail.example. Cancel my order."
    assert (
        reader.read_request(Question("What is your email address?", "email"), request, []).value == "kim@mail.example"
    )


BOOTS = ["Boots, 10, suede, yes", "Boots, 8, suede, no", "Kettle, 2L, steel", "Torch, 8, no"]


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("Change the boots (10, suede, yes) to 8, suede, no. Use my card.", [0]),
        ("Change the boots (8, suede, no) to 10, suede, yes; the kettle (2L, steel) to 1L, glass", [1, 2]),
        ("Send back the boots (10, suede, yes) and the suede ones in 8", []),
        ("No, I am happy with the boots (10, suede, yes)", []),
    ],
)
def test_what_an_item_is_to_become_names_no_further_item(message, values):
    assert Wording([Option(label, at) for at, label in enumerate(BOOTS)], message, "en").list_spelt_out() == values


@pytest.mark.parametrize(
    ("labels", "message", "subjects", "values"),
    [
        (["PayPal", "Gift card"], "I paid with PayPal. Send the refund to my gift card.", [], [1]),
        (["PayPal", "Gift card"], "I paid with PayPal", [], []),
        (["PayPal", "Gift card"], "Don't send it to my gift card", [], []),
        (["PayPal", "Gift card"], "Can it go to my gift card?", [], []),
        (["Gift card", "Gift card (2)"], "Use my gift card", [], []),
        (["red", "blue"], "Change the shirt to red and the mug to blue", ["Mug"], [1]),
        (["red", "blue"], "Change the shirt to red and the mug somehow", ["Mug"], []),
        (["red", "blue"], "Change the big mug to red; the small mug to blue", ["Mug"], []),
        (["9, suede, no", "8, suede, no"], "Swap the boots (suede, 9, no) for suede, 8, no.", ["Boots"], [1]),
        (["1", "2"], "I have had the lamp for 2 weeks", [], []),
    ],
)
def test_a_request_answers_for_the_one_option_that_it_aims_at(labels, message, subjects, values):
    options = [Option(label, at) for at, label in enumerate(labels)]
    assert Wording(options, message, "en").list_aimed_at(subjects) == values
