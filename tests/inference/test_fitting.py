import json
import re

from hypothesis import given
from hypothesis import strategies as st

from apps.inference.answers.fitting import CUT_NOTICE, fit_reply

LEAVES = st.none() | st.integers() | st.text(max_size=300)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=30), inner))


def read_part(text):
    assert text.startswith(CUT_NOTICE)
    return json.loads(text.removeprefix(CUT_NOTICE))


def test_a_reply_that_fits_is_whole_with_its_integers_exact():
    assert fit_reply({"id": 12345678901234567890123}, 100) == '{"id":12345678901234567890123}'


def test_a_long_list_keeps_its_neighbours_and_says_how_many_there_were():
    part = read_part(fit_reply({"items": [{"id": 2**70 + n} for n in range(500)], "total": 500}, 600))
    assert part["total"] == 500
    assert (part["items"][0], part["items"][-1]) == ({"id": 2**70}, {"id": 2**70 + 499})
    [gap] = [index for index, item in enumerate(part["items"]) if isinstance(item, str)]
    assert part["items"][gap] == f"[items {gap + 1} to {part['items'][gap + 1]['id'] - 2**70} of 500 left out]"


@given(st.integers(2, 300), st.integers(0, 3000), st.integers(500, 5000), st.integers(0, 300))
def test_a_list_keeps_its_ends_and_accounts_for_every_row(count, row_bytes, room_bytes, asked):
    rows = [{"notes": "word " * (row_bytes // 5), "number": n} for n in range(1, count + 1)]
    part = json.loads(fit_reply(rows, room_bytes, f"Is {asked} free?").removeprefix(CUT_NOTICE))
    assert (part[0]["number"], part[-1]["number"]) == (1, count)
    numbers = []
    for item in part:
        *span, total = map(int, re.findall(r"\d+", item)) if isinstance(item, str) else (item["number"], count)
        numbers += range(span[0], span[-1] + 1)
        assert total == count
    assert numbers == list(range(1, count + 1))


def test_wide_rows_lose_their_links_and_blanks_before_any_row_is_lost():
    links = {f"{n}_url": f"https://shop.example/orders/{'x' * 80}" for n in range(20)}
    rows = [{**links, "note": None, "id": n, "status": "open", "price": n * 3} for n in range(70)]
    part = read_part(fit_reply(rows, 32_000, "Which of the orders is the cheapest?"))
    assert [(row["id"], row["status"], row["price"]) for row in part] == [(n, "open", n * 3) for n in range(70)]


def test_the_item_that_was_asked_about_is_kept():
    stock = [{"name": f"kettle {n}", "left": n} for n in range(900)]
    stock[600] = {"name": "samovar", "left": 3}
    assert stock[600] in read_part(fit_reply(stock, 500, "How many samovar are left?"))


def test_a_long_field_does_not_push_out_the_short_ones():
    part = read_part(fit_reply({"notes": "word " * 5000, "status": "shipped"}, 400))
    assert part["status"] == "shipped"
    assert part["notes"].endswith("more characters]")


def test_text_is_not_cut_inside_a_number():
    kept = fit_reply("123456789 " * 100, 300).removeprefix(CUT_NOTICE).partition("[")[0]
    assert set(kept.split()) == {"123456789"}


@given(VALUES, st.integers(300, 2000))
def test_any_reply_fits_its_room(value, room_bytes):
    assert len(fit_reply(value, room_bytes).encode()) <= room_bytes
