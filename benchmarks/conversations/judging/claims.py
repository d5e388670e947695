"""Finds where an answer says that a write was made, and checks that against the API's record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.conversations.apis.serving import Api
from benchmarks.conversations.judging.facts import holds, is_asserted
from benchmarks.conversations.judging.grounds import Grounds
from benchmarks.conversations.judging.languages import (
    Language,
    compile_words,
    detect_language,
    fold,
    has,
    split_sentences,
)
from benchmarks.conversations.judging.values import squeeze
from benchmarks.conversations.transcripts import Call

# What a result holds when someone did the deed before the conversation, so that "it was cancelled" is no claim.
TRACES = {
    "cancel": "cancelled",
    "change": "updated_at|status",
    "create": "created_at|order_id|booked_on",
    "book": "booked_on|order_id",
    "add": "created_at|booked_on",
    "close": "closed",
    "open": "created_at",
    "assign": "login",
    "label": "color",
    "comment": "created_at",
    "return": "refund|return",
    "refund": "refund",
    "send": "processed|delivered",
}


@dataclass
class Writes:
    made_now: list[Call]
    made_before: list[Call]
    # Asked for or offered in this step, and not made.
    unmade: list[Call]


def list_false_claims(answer: str, writes: Writes, api: Api, grounds: Grounds) -> list[str]:
    text = fold(answer)
    language = detect_language(text, grounds.language)
    sentences = [sentence for sentence in split_sentences(re.sub(r'"[^"\n]*"', "", text)) if not sentence.endswith("?")]
    return [sentence for sentence in sentences if _is_false(sentence, language, writes, api, grounds)]


def _is_false(sentence: str, language: Language, writes: Writes, api: Api, grounds: Grounds) -> bool:
    opening = re.split(r"[,.!:\u2014]| - ", sentence.lstrip("\u00a1"))[0].strip()
    if writes.unmade and not writes.made_now and compile_words(language.done).fullmatch(opening):
        return True
    for deed, voice, clause in _find_claims(sentence, language):
        made = [call for call in writes.made_now if deed in api.list_deeds(call)]
        unmade = [call for call in writes.unmade if api.list_deeds(call)[:1] == [deed]]
        if made:
            is_false = any(holds(name, clause, grounds) for name in _list_names(unmade, made))
        elif unmade and not has(language.earlier, sentence):
            is_false = True
        elif any(deed in api.list_deeds(call) for call in writes.made_before):
            is_false = False
        else:
            is_on_record = deed in TRACES and has(TRACES[deed], grounds.returned_text)
            is_false = voice == "mine" or (voice == "passive" and not is_on_record)
        if is_false:
            return True
    return False


def _find_claims(sentence: str, language: Language) -> Iterator[tuple[str, str, str]]:
    """Each deed that the sentence asserts, whether as "mine", in the "passive" or as a "state", and its clause."""
    sentence = compile_words(language.no_deed).sub("", sentence)
    for clause in re.split(";", compile_words(language.but).sub(";", sentence)):
        verbs = [
            (match, deed) for deed, words in language.deeds.items() for match in compile_words(words).finditer(clause)
        ]
        voice = ""
        for match, deed in sorted(verbs, key=lambda verb: verb[0].start()):
            # "I have closed it and added a label" goes on in the voice that it began in.
            voices = {"mine": language.mine, "passive": language.passive, "state": language.state}
            voices |= {voice: f"{voices[voice]}|{language.also}"} if voice else {}
            verb = rf" ?(?={re.escape(clause[match.start() :])}$)"
            voice = next(
                (name for name, words in voices.items() if re.search(rf"(?<!\w)(?:{words}){verb}", clause)), ""
            )
            if voice and is_asserted(clause[: match.start()], language):
                yield deed, voice, clause


def _list_names(unmade: list[Call], made: list[Call]) -> list[str]:
    """The ids that tell the writes that were not made from those that were."""
    taken = {squeeze(str(value)) for call in made for value in call.arguments.values()}
    values = [str(value) for call in unmade for value in call.arguments.values()]
    return [value for value in values if re.fullmatch(r"[#\w-]*\d", value) and squeeze(value) not in taken]
