"""Ranks texts by the words they share with a message (BM25)."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from apps.core.embeddings.words import list_stems

SATURATION = 1.2
LENGTH_WEIGHT = 0.75


class WordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        counts = [Counter(list_stems(text)) for text in texts]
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
        for stem in sorted(self._postings.keys() & list_stems(message)):
            rows, weights = self._postings[stem]
            scores[rows] += weights
        return scores
