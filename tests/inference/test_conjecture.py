"""Causes, terms and differences that an answer may or may not state."""

import pytest

from apps.inference.answers.verifying import Verifier
from apps.inference.conversation import Step
from tests.inference.conftest import converse

RENTAL = {"id": "R7731", "days": 3, "pickup_date": "2027-01-10", "status": "suspended"}
READ = Step("get_rental", {"rental_id": "R7731"}, "done", RENTAL)
EXTENDED = Step("modify_rental", {"rental_id": "R7731", "days": 5}, "done", RENTAL | {"days": 5}, is_write=True)
USAGE = Step("get_usage", {}, "done", {"data_left_gb": 8.6})
BOUGHT = Step("buy_data", {"gigabytes": 5}, "done", {"charged": 10}, is_write=True)
CARS = Step("list_cars", {}, "done", [{"model": "Fiat 500", "daily_rate": 29}, {"model": "Golf", "daily_rate": 41}])
UNPAID = Step("get_rental", {}, "done", RENTAL | {"reason": "unpaid fees"})


@pytest.mark.parametrize(
    ("message", "steps", "sentence", "holds"),
    [
        ("Two more days", [READ, EXTENDED], "I have extended R7731 by two days.", True),
        ("Two more days", [READ, EXTENDED], "I have extended R7731 for three more days.", False),
        ("Add 5 GB", [USAGE, BOUGHT], "I have added 5 GB.", True),
        ("Add 5 GB", [USAGE, BOUGHT], "I have added 10 GB.", False),
        ("Which is dearer?", [CARS], "The Golf costs £12 more than the Fiat 500.", True),
        ("Which is dearer?", [CARS], "The Golf costs £41 more than the Fiat 500.", False),
        ("Why is it on hold?", [READ], "It is suspended due to unpaid fees.", False),
        ("Why is it on hold?", [UNPAID], "It is suspended due to unpaid fees.", True),
        ("Can I change it?", [READ], "Not now, because it is suspended.", True),
        ("What if I cancel?", [READ], "If you cancel, you will be refunded in full.", False),
        ("Quiero alquilarlo dos días más", [READ, EXTENDED], "La recogida es el 13 de enero de 2027.", False),
    ],
)
def test_a_sentence_holds_only_if_the_results_bear_it_out(message, steps, sentence, holds):
    assert (Verifier(converse(message, steps), []).check(sentence) is None) == holds


def test_terms_that_the_instructions_give_may_be_stated():
    conversation = converse("What if I cancel?", [READ], instructions="Cancellations are refunded in full.")
    assert Verifier(conversation, []).check("If you cancel, you will be refunded in full.") is None


@pytest.mark.parametrize(
    ("message", "steps", "sentence", "holds"),
    [
        ("Cancel my rental", [READ], "I will cancel rental R7731 for you.", False),
        ("I want to return the car", [READ], "The car will be returned.", False),
        ("I want to return the car", [READ], "I have returned the car.", False),
        ("Cancel my rental", [READ], "I will cancel it once you give me its number.", True),
        ("Cancel my rental", [READ], "I will need its number.", True),
        ("Change it to 5 days", [READ, EXTENDED], "It will be changed to 5 days.", True),
    ],
)
def test_a_model_that_only_words_results_cannot_promise_what_was_asked_for(message, steps, sentence, holds):
    assert (Verifier(converse(message, steps), [], may_propose=False).check(sentence) is None) == holds


@pytest.mark.parametrize(("status", "holds"), [("suspended", False), ("cancelled", True)])
def test_a_yes_claims_what_was_asked_after(status, holds):
    conversation = converse("so is it cancelled?", [Step("get_rental", {}, "done", RENTAL | {"status": status})])
    assert (Verifier(conversation, []).check("Yes, the rental is for 3 days.") is None) == holds
