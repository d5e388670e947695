"""Scores every function of a catalogue against a message, by meaning and by words."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from apps.core.concurrency.waiting import give_way, run_off_loop
from apps.core.embeddings.encoders import ENGLISH, MULTILINGUAL, Encoder, unit
from apps.core.embeddings.lexical import WordIndex
from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Function
from apps.inference.text import first_sentence

K = TypeVar("K")
T = TypeVar("T")

# Puts BM25 on the scale of a cosine.
WORDS_WEIGHT = 0.012
NAME_WEIGHT = 0.2
# A description lists several things that a function does, and a message asks for one.
CLAUSE_WEIGHT = 0.4
MAX_CLAUSES = 8
# For the sum of a function's scores against the message and against what came before it.
CONTEXT_WEIGHT = 0.6
MAX_CHARACTERS = 600
MAX_EXAMPLES = 12
# Each round of a turn asks about the same message, and the turn after it about that message's meaning.
REMEMBERED_SCORES, REMEMBERED_MEANINGS = 64, 256
# English of this length is encoded within a slice of the event loop, and a thread would double the cost.
QUICK_CHARACTERS = 120


class Passage(NamedTuple):
    """Some of the visitor's messages, and the function that they led to."""

    messages: tuple[str, ...]
    function: str = ""


class Meaning(NamedTuple):
    encoder: Encoder
    vector: np.ndarray


class Vectors(NamedTuple):
    functions: np.ndarray
    clauses: np.ndarray
    # The row of each function's first clause.
    starts: np.ndarray

    def score(self, message: np.ndarray) -> np.ndarray:
        # Not `@`: BLAS would start threads for this.
        whole, parts = (np.einsum("fd,d->f", each, message) for each in (self.functions, self.clauses))
        return (1 - CLAUSE_WEIGHT) * whole + CLAUSE_WEIGHT * np.maximum.reduceat(parts, self.starts)


class Index:
    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions
        self._words = run_off_loop(lambda: WordIndex([_all_words(function) for function in functions]))
        self._vectors: dict[Encoder, Vectors] = {}
        self._lock = threading.Lock()
        self._rows = {function.name: row for row, function in enumerate(functions)}
        self._scores: dict[Passage, np.ndarray] = {}
        self._meanings: dict[str, Meaning] = {}

    def rank(self, message: str, earlier: Sequence[str], count: int, called: str = "") -> dict[str, float]:
        """The names and scores of the `count` best functions, best first, after `earlier` messages and their call."""
        scores = self._score(Passage((message,)))
        if earlier:
            joined = np.maximum(scores, CONTEXT_WEIGHT * (scores + self._score(Passage(tuple(earlier), called))))
            # The visitor may have changed the subject, so the message's own two best stay near the top.
            own = np.argsort(-scores, kind="stable")[:2]
            joined[own] = np.maximum(joined[own], np.sort(joined)[-2:][0])
            scores = joined
        rows = np.argsort(-scores, kind="stable")[:count]
        return dict(zip([self._functions[row].name for row in rows.tolist()], scores[rows].tolist(), strict=True))

    def _score(self, passage: Passage) -> np.ndarray:
        passage = Passage(tuple(map(_shorten, passage.messages)), passage.function)
        return _recall(self._scores, REMEMBERED_SCORES, passage, self._score_afresh)

    def _score_afresh(self, passage: Passage) -> np.ndarray:
        """A passage means the sum of its parts, whose vectors are at hand. So a turn encodes one text."""
        scores = WORDS_WEIGHT * self._words.score(" ".join([*passage.messages, passage.function]))
        if not (english := ENGLISH.get()):
            return scores
        read = partial(_read_meaning, english)
        meanings = {text: _recall(self._meanings, REMEMBERED_MEANINGS, text, read) for text in passage.messages}
        encoder = meanings[max(meanings, key=len)].encoder
        with self._lock:
            if encoder not in self._vectors:
                self._vectors[encoder] = run_off_loop(self._encode_functions, encoder)
        vectors = self._vectors[encoder]
        parts = {text: each.vector for text, each in meanings.items() if each.encoder is encoder}
        if passage.function in self._rows:
            parts[passage.function] = vectors.clauses[vectors.starts[self._rows[passage.function]]]
        # Each counts by its length, as it would within one text.
        whole = np.sum([vector * (len(text) + 1) for text, vector in parts.items()], axis=0)
        return scores + vectors.score(unit(whole))

    def _encode_functions(self, encoder: Encoder) -> Vectors:
        vectors = encoder.encode([_clean(_describe(function)) for function in self._functions])
        texts = [_list_clauses(function) for function in self._functions]
        clauses = encoder.encode([text for each in texts for text in each])
        ends = np.cumsum([len(each) for each in texts])
        starts = np.concatenate([[0], ends[:-1]])
        vectors += NAME_WEIGHT * clauses[starts]
        for row, function in enumerate(self._functions):
            if count := len(function.examples[:MAX_EXAMPLES]):
                vectors[row] += clauses[ends[row] - count : ends[row]].mean(0)
        return Vectors(unit(vectors), clauses, starts)


def _read_meaning(english: Encoder, message: str) -> Meaning:
    is_foreign = english.finds_foreign(message)
    encoder = (is_foreign and MULTILINGUAL.get()) or english
    give_way()
    is_quick = not is_foreign and len(message) <= QUICK_CHARACTERS
    [vector] = encoder.encode([message]) if is_quick else run_off_loop(encoder.encode, [message])
    return Meaning(encoder, vector)


def _recall(memory: dict[K, T], size: int, key: K, work: Callable[[K], T]) -> T:
    # Not `lru_cache`, whose cycle would keep a dropped index's vectors until the collector's next full round.
    if (value := memory.get(key)) is None:
        value = memory[key] = work(key)
        if len(memory) > size:
            del memory[next(iter(memory))]
    return value


def _list_clauses(function: Function) -> list[str]:
    """Its name, the parts of its description, and its example phrasings."""
    parts = [part for part in re.split(r"[.?!,;]\s+", function.description[:MAX_CHARACTERS]) if part.strip()]
    return list(map(_shorten, [spell_out(function.name), *parts[:MAX_CLAUSES], *function.examples[:MAX_EXAMPLES]]))


def _describe(function: Function) -> str:
    parameters = ", ".join(map(spell_out, list(function.parameters.get("properties", ()))[:8]))
    return f"{spell_out(function.name)}: {function.description[:MAX_CHARACTERS]} {parameters}"


def _all_words(function: Function) -> str:
    parameters = list(function.parameters.get("properties", {}).values())[:8]
    notes = [first_sentence(str(each.get("description", "")), 100) for each in parameters if isinstance(each, dict)]
    return " ".join([_describe(function), *notes, *function.examples[:MAX_EXAMPLES]])


def _shorten(message: str) -> str:
    """A long message says what it wants at its start or at its end."""
    half = MAX_CHARACTERS // 3
    return _clean(message if len(message) <= MAX_CHARACTERS else f"{message[:half]} {message[-half:]}")


def _clean(text: str) -> str:
    # The tokenizer refuses half a surrogate pair.
    return text.encode(errors="replace").decode()
