"""Finds the options that a message names in their own words. A small model passes over some, and adds others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from apps.core.embeddings.words import STOP_WORDS, list_stems
from apps.inference.values.folding import fold

# With one of these, an option may be wanted and not named.
WIDENS = re.compile(
    r"n't\b|\b(?:not|dont|never\w*|neither|nor|but|except|without|keep\w*|than|instead|unless|all|both|every\w*|rest|"
    r"others?|too|also|well|first|second|third|last)\b"
)
# And with one of these too, it may be named and not wanted.
DOUBTS = re.compile(r"\?|\b(?:no|if|wait|stop|forget|already|wh(?:at|y|ich|en|ere)|how)\b")
# As in "size 8, leather, no", where the labels have such values.
NO_AS_VALUE = re.compile(r"(?<=[\w,(])\s*\bno(?=[,.;)]|$)")
CORRECTS = re.compile(r"\b(?:meant|instead|wrong|actually|rather|make (?:it|that)|sorry|oops|no|not)\b")
DENIES = re.compile(r"n't\b|\?|\b(?:not|dont|never|keep|leave|forget)\b")
ALL = re.compile(r"\b(?:all|both|every\w*)\b")
KEEPS_OUT = re.compile(r"\b(?:keep\w*|except|without|not)\b((?: (?:the|my|an?))(?: (?!and\b)\w+){1,2})")
CLAUSE_END = re.compile(r"[.;!?]\s|\n|\b(?:and|but) (?=(?:the|my|i)\b)")
AIMS_AT = re.compile(r"\b(?:to|into|for|use|using|via) (?:(?:a|an|the|my) )?$")
ADDED = re.compile(r"\band (?:the|my|an?) ((?:\w+\W*){1,3})")
# With any other word, a message may be about something else.
SPARE_WORD = re.compile("would|d|like|want|need|ll|take|please|pls|thanks|just|only|ones?|it|s|is|by|with|use")
MAX_CHARACTERS = 1_500
WORD = re.compile(r"\w+(?:\.\d+)?")


class Option(NamedTuple):
    label: str
    value: Any


class Wording:
    def __init__(self, options: Sequence[Option], message: str, language: str) -> None:
        self._options, self._message = list(options), fold(message[:MAX_CHARACTERS])
        self._is_english = language == "en"
        self._is_readable = _is_readable(message, language)
        self._words = words = [_list_words(option.label) for option in options]
        quoted, rest = self._take_quoted(self._message)
        said = _list_words(rest)
        whole = [at for at, each in enumerate(words) if at in quoted or (each and each <= said)]
        # "Gold" is not meant by one who says "rose gold".
        self._whole = [at for at in whole if at in quoted or not any(words[at] < words[other] for other in whole)]
        left = said.difference(*(words[at] for at in self._whole if at not in quoted))
        twins = {at for at, each in enumerate(words) for other in quoted if each == words[other]}
        self._hinted = [at for at, each in enumerate(words) if at not in self._whole and (each & left or at in twins)]
        added = _list_words(" ".join(ADDED.findall(rest))) & left
        self._is_partly_named = any(
            _list_words(options[at].label.partition(",")[0]) & left or words[at] & added for at in self._hinted
        )
        self._is_bare = all(map(SPARE_WORD.fullmatch, left))
        self._is_narrow = self._is_readable and not WIDENS.search(rest)
        self._is_plain = self._reads_plainly(rest)
        self._has_twins = any(map(self._has_twin, self._whole))

    def list_certain(self, is_many: bool) -> list[Any]:
        """The values that are meant, if no model is needed to tell."""
        is_clear = not (self._hinted or self._has_twins) if is_many else len(self._whole) == 1 and not self._hinted
        return [self._options[at].value for at in self._whole] if self._is_plain and self._is_bare and is_clear else []

    def list_spelt_out(self) -> list[Any]:
        """The values whose labels a longer message has in full, if each is too long to be there by chance."""
        is_sure = self._is_plain and not self._has_twins and not self._is_partly_named
        is_long = all(len(self._words[at]) > 2 for at in self._whole)
        return [self._options[at].value for at in self._whole] if is_sure and is_long else []

    def list_aimed_at(self, subjects: Sequence[str]) -> list[Any]:
        """The one value that comes as in "to my gift card", in the clause that names what the question is about."""
        clauses = self._list_clauses(subjects)
        aimed = [
            (at, clause)
            for clause in clauses
            for at, option in enumerate(self._options)
            if any(AIMS_AT.search(clause, 0, start) for start, _ in _find_runs(option.label, clause))
        ]
        if len(aimed) != 1 or (subjects and len(clauses) > 1) or "?" in self._message:
            return []
        [(at, clause)] = aimed
        # A lone figure, as in "for 2 weeks", may count anything.
        is_sure = not (self._has_twin(at) or self._options[at].label.isdigit())
        return [self._options[at].value] if is_sure and self._reads_plainly(self._take_quoted(clause)[1]) else []

    def may_answer(self, subjects: Sequence[str]) -> bool:
        """Whether a request is worth the model's reading. Asked of one that names no option, it may take them all."""
        if subjects and len(self._list_clauses(subjects)) > 1:
            return False
        return not self._is_english or bool(list_hinted(self._options, self._message) or ALL.search(self._message))

    def bears_out(self, values: list[Any]) -> bool:
        """Whether a request has a word for the model's pick, and keeps none of it out."""
        if not self._is_english:
            return len(values) < max(len(self._options), 2)
        kept_out = " ".join(each[1] for each in KEEPS_OUT.finditer(self._message))
        hinted, unwanted = (list_hinted(self._options, text) for text in (self._message, kept_out))
        is_named = any(each in hinted for each in values) or (len(values) > 1 and ALL.search(self._message))
        return bool(is_named) and not any(each in unwanted for each in values)

    def list_meant_instead(self) -> list[Any]:
        """The values that a correction names, if only by a word that no other label has: "sorry, I meant the Golf"."""
        clauses = re.split(r"[,.;!]| but ", self._message)
        said = _list_words(" ".join(each.partition(" instead of ")[0] for each in clauses if not DENIES.search(each)))
        times = Counter(word for each in self._words for word in each)
        telling = {word for word in said - STOP_WORDS if times[word] == 1 and not SPARE_WORD.fullmatch(word)}
        return [option.value for option, words in zip(self._options, self._words, strict=True) if words & telling]

    def list_possible(self) -> list[Option]:
        """One who names an option in full does not also mean another of which they say nothing."""
        if not (self._is_narrow and self._whole):
            return self._options
        return [self._options[at] for at in sorted([*self._whole, *self._hinted])]

    def _list_clauses(self, subjects: Sequence[str]) -> list[str]:
        about = _list_words(" ".join(subjects))
        return [each for each in CLAUSE_END.split(self._message) if about <= _list_words(each)]

    def _take_quoted(self, text: str) -> tuple[set[int], str]:
        """The labels of several words that it has in one run, and the text without them."""
        quoted = set()
        for at in sorted(range(len(self._options)), key=lambda at: -len(self._words[at])):
            for start, end in _find_runs(self._options[at].label, text) if len(self._words[at]) > 1 else ():
                text = text[:start] + "…".ljust(end - start) + text[end:]
                quoted.add(at)
        return quoted, text

    def _reads_plainly(self, text: str) -> bool:
        if any(len(each) > 1 and each & {"yes", "no"} for each in self._words):
            text = NO_AS_VALUE.sub("", text)
        return self._is_readable and not (WIDENS.search(text) or DOUBTS.search(text))

    def _has_twin(self, at: int) -> bool:
        return sum(self._words[at] <= each for each in self._words) > 1


def may_correct(message: str, language: str) -> bool:
    """Whether it has a word with which people put an earlier answer right."""
    return _is_readable(message, language) and bool(CORRECTS.search(fold(message)))


def list_hinted(options: Sequence[Option], text: str) -> list[Any]:
    """The values of those that share a word with it, other than one that they all have."""
    words = [set(list_stems(option.label)) for option in options]
    said = set(list_stems(text)) - (set.intersection(*words) if words[1:] else set())
    return [option.value for option, own in zip(options, words, strict=True) if own & said]


def _is_readable(message: str, language: str) -> bool:
    return language == "en" and len(message) <= MAX_CHARACTERS


def _list_words(text: str) -> set[str]:
    return set(WORD.findall(fold(text))) - {"a", "an", "the", "and", "of", "my", "i", "to"}


def _find_runs(label: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the label's words stand together, in any order."""
    own, words = sorted(WORD.findall(fold(label))), list(WORD.finditer(text))
    for at in (at for at, word in enumerate(words) if word[0] in own):
        run = words[at : at + len(own)]
        if sorted(word[0] for word in run) == own:
            yield run[0].start(), run[-1].end()
