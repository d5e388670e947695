import pytest

from apps.tools.editing.advice import advise
from apps.tools.specs import Command

ORDERS = "Lists every order that the customer placed in our online shop during one given"


@pytest.mark.parametrize(
    ("description", "advice"),
    [
        (" ", "Add a description"),
        ("Get order", "very short"),
        ("Summarises a support ticket for the team.", '"summarizes" as well as "summarises"'),
        ("Lists the colours that a product comes in.", '"colors"'),
        ("Always call this before quoting a price.", '"must"'),
    ],
)
def test_a_weak_description_is_flagged(description, advice):
    [note] = advise([Command("a", description)])["a"]
    assert advice in note


@pytest.mark.parametrize(
    "description",
    [
        "Gets the weather for the provided location name.",
        "Summarise or summarize a ticket, and advise on our four-hour promise.",
        "This must be used, and should be called first, for prices.",
        "指定された都市の現在の天気を取得します",
    ],
)
def test_a_good_one_is_not(description):
    assert advise([Command("a", description)]) == {}


def test_near_twins_name_each_other_unless_switched_off_or_given_examples():
    commands = [
        Command("by_day", f"{ORDERS} day."),
        Command("by_week", f"{ORDERS} week."),
        Command("by_year", f"{ORDERS} year.", enabled=False),
        Command("by_month", f"{ORDERS} month.", examples=("What did I buy in May?",)),
        Command("refund", "Refunds one order that the customer placed."),
    ]
    advice = advise(commands)
    assert advice.keys() == {"by_day", "by_week"}
    assert "by_week" in advice["by_day"][0]
