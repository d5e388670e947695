"""Words, as searches count them."""

import re

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and any are as at be by can could do does for from have help how i in is it me my need of on or "
        "please some that the this to want what with would you your",
    )
)


def spell_out(name: str) -> str:
    """`cityName` and `city_name` as "city name"."""
    return re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).strip().lower()
