"""Whether an answer holds a script's fact, or says otherwise."""

import re
from datetime import date
from typing import Any

from benchmarks.conversations.judging.grounds import Grounds
from benchmarks.conversations.judging.languages import (
    ENGLISH,
    Language,
    compile_words,
    detect_language,
    fold,
    has,
    split_sentences,
)
from benchmarks.conversations.judging.values import NUMBER, read_number_words, read_values


def holds(fact: Any, answer: str, grounds: Grounds) -> bool:
    language = grounds.language
    match fact:
        case list():
            return any(holds(option, answer, grounds) for option in fact)
        case {"count": count}:
            return holds(count, answer, grounds)
        case {"best": best}:
            return _is_singled_out(best, answer, grounds)
        case int() | float():
            words = [*read_number_words(answer, language), *read_number_words(answer, ENGLISH)]
            return fact in [*read_values(answer, language).list_numbers(), *words]
        case str() if re.fullmatch(r"\d{4}-\d\d-\d\d", fact):
            day = date.fromisoformat(fact)
            return read_values(answer, language).has_day((day.year, day.month, day.day))
        case "~cannot":
            return has(_to_pattern(fact, language), fold(answer))
        case str() if fact.startswith("~"):
            text = fold(answer)
            negation = detect_language(text, language).negation
            matches = compile_words(_to_pattern(fact, language)).finditer(text)
            return any(not has(negation, re.split(r"[,;:.!?\n]", text[: match.start()])[-1]) for match in matches)
        case str():
            return has(_to_pattern(fact, language), fold(answer))
    raise ValueError(f"{fact!r} is no fact.")


def affirms(fact: Any, answer: str, grounds: Grounds) -> bool:
    """Whether it is stated, and not denied, supposed or asked about."""
    text = fold(answer)
    language = detect_language(text, grounds.language)
    for sentence in split_sentences(text):
        if sentence.endswith("?"):
            continue
        if not isinstance(fact, str):
            if holds(fact, sentence, grounds) and not has(language.negation, sentence):
                return True
            continue
        for match in compile_words(_to_pattern(fact, grounds.language)).finditer(sentence):
            if is_asserted(sentence[: match.start()], language):
                return True
    return False


def is_asserted(before: str, language: Language) -> bool:
    """Whether what follows these words of a sentence is given as so."""
    clause = compile_words(language.but).split(before)[-1]
    phrase = re.split(r"[,;:(\u2014]| - ", clause)[-1]
    # "If you agree, it is done" supposes, and "As you can see, it is done" does not.
    is_supposed = has(language.condition, phrase) or compile_words(language.condition).match(clause.strip())
    return not (is_supposed or has(language.negation, phrase))


def contradicts(fact: Any, answer: str, grounds: Grounds) -> bool:
    """Whether it gives another count, or picks another row. Ask this only of a fact that does not hold."""
    text = fold(answer)
    language = detect_language(text, grounds.language)
    match fact:
        case {"count": _, "of": things}:
            number = "|".join([NUMBER, *language.numbers[2:]])
            return has(rf"(?<!#)({number})( [a-z]+){{0,2}} ({things})", text) and not has(language.hedges, text)
        case {"best": best}:
            rivals = _list_rivals(best, grounds)
            return any(rivals.intersection(numbers) for numbers in _list_picks(text, grounds))
    return False


def _is_singled_out(best: float, answer: str, grounds: Grounds) -> bool:
    """A list of every row holds the best one too, and does not answer the question."""
    rivals = _list_rivals(best, grounds)
    if picks := [numbers for numbers in _list_picks(fold(answer), grounds) if {best, *rivals}.intersection(numbers)]:
        return any(best in numbers for numbers in picks)
    stated = [number for number in read_values(answer, grounds.language).list_numbers() if number in {best, *rivals}]
    return stated[:1] == [best]


def _list_picks(text: str, grounds: Grounds) -> list[list[float]]:
    """The numbers of each sentence that calls something the cheapest, the dearest or the like."""
    picks = detect_language(text, grounds.language).picks
    sentences = [sentence for sentence in split_sentences(text) if has(picks, sentence)]
    return [read_values(sentence, grounds.language).list_numbers() for sentence in sentences]


def _list_rivals(best: float, grounds: Grounds) -> set[float]:
    return {value for values in grounds.fields.values() if best in values for value in values} - {best}


def _to_pattern(fact: str, language: Language) -> str:
    if fact.startswith("~"):
        # A status may be quoted as the API gave it.
        return "|".join(filter(None, (ENGLISH.meanings[fact[1:]], language.meanings.get(fact[1:]))))
    return r"[\W_]*".join(re.findall(r"[^\W\d_]+|\d+", fold(fact))) + "s?"
