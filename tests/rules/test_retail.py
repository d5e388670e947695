"""A sample of `python -m benchmarks retail`."""

import pytest

from benchmarks.retail_example.calls import Trier
from benchmarks.retail_example.customers import Visit
from benchmarks.retail_example.shop import open_example
from tests.support.shared_data import needs_shared_data

pytestmark = needs_shared_data


@pytest.fixture
def example(db):
    with open_example() as opened:
        yield opened


def test_the_rules_allow_just_what_the_policy_does(example, model_server):
    trier = Trier(*example, model_server)
    seeded, own = trier.try_seeded(150), trier.try_tasks(8)
    assert (seeded.breaches, seeded.wrongly_refused, own.count) == ([], [], own.allowed)
    assert seeded.allowed > 20 and len(seeded.refused) > 6
    assert Trier(*example, model_server, "plain").try_seeded(10).breaches


def test_scripted_customers_get_through_the_tasks(example, model_server):
    model_server.otherwise = (visit := Visit(*example)).play_model
    assert visit.score("support", 4) == []
