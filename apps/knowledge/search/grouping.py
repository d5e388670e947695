"""Groups questions that ask the same thing."""

from collections.abc import Sequence

import numpy as np

from apps.core.concurrency.waiting import run_off_loop
from apps.core.embeddings.encoders import ENGLISH, MULTILINGUAL, unit
from apps.core.embeddings.words import list_stems

# The cosine between a question and the first of its group.
ALIKE = 0.6
# Fewer are not worth the second encoder's memory, and may only be technical words.
FOREIGN_SHARE = 0.25


def group_alike(questions: Sequence[str]) -> list[list[int]]:
    """The places of each group's questions. By their words, if no encoder can be had."""
    encoder = ENGLISH.get()
    if encoder and sum(map(encoder.finds_foreign, questions)) > FOREIGN_SHARE * len(questions):
        encoder = MULTILINGUAL.get() or encoder
    vectors = run_off_loop(encoder.encode if encoder else _count_stems, questions)
    groups: list[list[int]] = []
    for at, vector in enumerate(vectors):
        likeness = np.einsum("gd,d->g", vectors[[group[0] for group in groups]], vector)
        if groups and likeness.max() >= ALIKE:
            groups[likeness.argmax()].append(at)
        else:
            groups.append([at])
    return groups


def _count_stems(questions: Sequence[str]) -> np.ndarray:
    held = [set(list_stems(question)) or {question} for question in questions]
    stems = list(set().union(*held))
    return unit(np.array([[stem in each for stem in stems] for each in held], np.float32))
