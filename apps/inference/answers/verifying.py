"""Shows a model's answer a sentence at a time, each only once it is known to follow from the conversation."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from apps.inference.answers.phrases import say
from apps.inference.conversation import Conversation, Stage
from apps.inference.values.known import KnownValues, to_key
from apps.inference.values.language import detect_language
from apps.inference.values.reading import find_values

SENTENCE = re.compile(r".*?(?:[.!?]\s+|\n+)", re.DOTALL)


def write_verified(
    write: Callable[[str], Iterator[str]],
    *,
    conversation: Conversation,
    stages: list[Stage],
    computed: Iterable[Any] = (),
) -> Iterator[str]:
    """`write` streams an answer, given "" or else a note on what was wrong. `computed` are further true values."""
    known, language, true = KnownValues(conversation), detect_language(conversation), set(map(to_key, computed))
    correction, shown = "", []
    for _ in range(2):
        for sentence in _split(write(correction)):
            values = find_values(sentence, now=conversation.now, language=language)
            unfounded = [v.text for v in values if not any(to_key(r) in true or known.find(r) for r in v.readings)]
            if unfounded:
                correction = f"Nothing here supports {', '.join(unfounded)}. Answer again, from the data alone."
                stages.append(Stage(name="verify", ms=0, details={"withheld": sentence}))
                break
            if sentence not in shown:
                shown.append(sentence)
                yield sentence
        else:
            return
    yield say("no_answer", language)


def _split(pieces: Iterator[str]) -> Iterator[str]:
    text = ""
    for piece in pieces:
        text += piece
        while match := SENTENCE.match(text):
            yield match[0]
            text = text[match.end() :]
    if text:
        yield text
