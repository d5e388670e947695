from datetime import date

import pytest

from apps.inference.routing.dates import resolve_dates

FRIDAY = date(2027, 1, 1)


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("tomorrow", "2027-01-02"),
        ("the day after tomorrow", "2027-01-03"),
        ("Yesterday", "2026-12-31"),
        ("on Friday", "2027-01-01"),
        ("next Friday", "2027-01-08"),
        ("last Friday", "2026-12-25"),
        ("Monday", "2027-01-04"),
        ("last Monday", "2026-12-28"),
        ("in two weeks", "2027-01-15"),
        ("a week ago", "2026-12-25"),
        ("10 days from now", "2027-01-11"),
    ],
)
def test_a_relative_date_is_worked_out(words, day):
    assert list(map(str, resolve_dates(f"Book it {words}, please", FRIDAY).values())) == [day]


def test_a_length_of_stay_is_not_a_date():
    assert resolve_dates("A room for 3 days", FRIDAY) == {}
