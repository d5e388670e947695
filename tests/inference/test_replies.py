"""What a small model's reading of a reply is held to."""

from datetime import UTC, datetime

import pytest

from apps.inference.asking.choosing import Question
from apps.inference.asking.options import Option
from apps.inference.asking.replies import Reader
from apps.inference.servers.discovery import discover
from tests.support.model_server import says
from tests.support.use_cases import find_model

PLANS = Question("Which plan?", "options", (Option("Basic", "P-100"), Option("Family", {"id": "P-200"})))


@pytest.fixture
def reader(model_server, settings):
    settings.MODEL_STRATEGY = "staged"
    return Reader(discover(find_model(1, "")), datetime(2027, 1, 4, tzinfo=UTC), "en", [])


@pytest.mark.parametrize(("again", "kind"), [("Basic", "answer"), ("Family", "other")])
def test_a_pick_that_no_word_bears_out_has_to_hold_in_the_other_order(reader, model_server, again, kind):
    model_server.script(says("Basic"), says(again))
    assert reader.read_reply(PLANS, "the small thing").kind == kind


def test_a_request_that_names_only_what_they_have_leaves_the_question_open(reader, model_server):
    model_server.script(says("Family"), says("Family"))
    assert reader.read_request(PLANS, "I am on Basic and want more", []).kind == "other"


@pytest.mark.parametrize("message", ["I want to change plans", "Keep the Basic and end the other"])
def test_a_request_has_to_bear_the_models_pick_out(reader, model_server, message):
    model_server.otherwise = lambda body: says("Basic")
    assert reader.read_request(PLANS, message, []).kind == "other"


def test_an_option_is_named_by_the_id_that_it_stands_for(reader):
    assert reader.read_request(PLANS, "Give me P-200", []).value == {"id": "P-200"}


@pytest.mark.parametrize(("text", "day"), [("When did you buy it?", "2026-03-05"), ("Which day suits?", "2027-03-05")])
def test_a_day_without_a_year_goes_by_the_tense_of_the_question(reader, text, day):
    assert reader.read_reply(Question(text, "date"), "5 March").value == day
