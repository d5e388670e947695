"""Words, as searches count them."""

import re

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and any are as at be by can could do does for from have help how i in is it me my need of on or "
        "please some that the this to want what with would you your",
    )
)
# A word's first letters stand for its stem, which also joins "summarise" to "summarize".
STEM_LETTERS = 5


def spell_out(name: str) -> str:
    """`cityName` and `city_name` as "city name"."""
    return re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).strip().lower()


def list_stems(text: str) -> list[str]:
    """Stored passages hold these, so a change here has to index them again."""
    # Chinese and Japanese put no spaces between words, so each character counts as one.
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", spell_out(text))
    return [word.removesuffix("s")[:STEM_LETTERS] for word in words if word not in STOP_WORDS]
