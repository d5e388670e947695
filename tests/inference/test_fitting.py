import json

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
    assert part["items"][0] == {"id": 2**70}
    assert part["items"][-1] == f"[only {len(part['items']) - 1} of 500 items shown]"


def test_the_item_that_was_asked_about_is_kept():
    stock = [{"name": f"kettle {n}", "left": n} for n in range(900)] + [{"name": "samovar", "left": 3}]
    assert stock[-1] in read_part(fit_reply(stock, 500, "How many samovar are left?"))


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
