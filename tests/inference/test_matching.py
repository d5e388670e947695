import pytest

from apps.inference.conversation import Choice
from benchmarks.accuracy_matching import is_right

EXPECTED = [{"find": {"city": ["New York, NY"], "open": [True], "limit": ["", 10]}}]


@pytest.mark.parametrize(
    ("arguments", "is_accepted"),
    [
        ({"city": "new york NY", "open": True}, True),
        ({"city": "New York, NY", "open": True, "limit": 10.0}, True),
        ({"city": "New York", "open": True}, False),
        ({"city": "New York, NY", "open": 1}, False),
        ({"city": "New York, NY"}, False),
        ({"city": "New York, NY", "open": True, "page": 1}, False),
    ],
)
def test_the_benchmark_judges_arguments_by_the_leaderboards_rules(arguments, is_accepted):
    assert is_right([Choice("find", arguments)], EXPECTED) is is_accepted


def test_the_benchmark_takes_no_call_too_many_or_too_few():
    assert is_right([], [])
    assert not is_right([Choice("find", {})], [])
    assert not is_right([], EXPECTED)
