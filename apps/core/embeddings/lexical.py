"""Ranks texts by the words they share with a message (BM25)."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from apps.core.embeddings.words import STOP_WORDS, spell_out

SATURATION = 1.2
LENGTH_WEIGHT = 0.75
# A word's first letters stand for its stem, which also joins "summarise" to "summarize".
STEM_LETTERS = 5


class WordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        counts = [Counter(_stems(text)) for text in texts]
        average = sum(count.total() for count in counts) / len(counts) or 1
        postings: dict[str, dict[int, float]] = defaultdict(dict)
        for row, count in enumerate(counts):
            damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * count.total() / average)
            for stem, times in count.items():
                postings[stem][row] = times * (SATURATION + 1) / (times + damping)
        self._size = len(texts)
        self._postings = {
            stem: (np.array(list(rows)), np.array(list(rows.values())) * math.log((self._size + 1) / (len(rows) + 0.5)))
            for stem, rows in postings.items()
        }

    def score(self, message: str) -> np.ndarray:
        scores = np.zeros(self._size)
        for stem in sorted(self._postings.keys() & _stems(message)):
            rows, weights = self._postings[stem]
            scores[rows] += weights
        return scores


def _stems(text: str) -> list[str]:
    # Chinese and Japanese put no spaces between words, so each character counts as one.
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", spell_out(text))
    return [word.removesuffix("s")[:STEM_LETTERS] for word in words if word not in STOP_WORDS]
