"""Which language a visitor writes in.

Statistics go wrong on a few words, and their model takes 75 MB. So everyday words and scripts decide where they can.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from apps.core.concurrency.waiting import run_off_loop
from apps.inference.conversation import Conversation
from apps.inference.values.folding import fold

READ_CHARACTERS = 400
# Addresses, ids and quotations say nothing of the writer's language.
NOT_PROSE = re.compile(r"[!-~]*[@/_\\][!-~]*|[A-Za-z-]*[0-9][A-Za-z0-9-]*|\"[^\"]*\"|“[^”]*”|«[^»]*»|`[^`]*`")
WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
# In order: Japanese uses Chinese characters too.
SCRIPTS = {
    "ja": "[\u3041-\u30ff]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u4e00-\u9fff]",
    "el": "[\u0391-\u03c9]{2}",
    "he": "[\u05d0-\u05ea]",
    "th": "[\u0e01-\u0e2e]",
    "hi": "[\u0905-\u0939]",
    "uk": "[\u0456\u0457\u0454\u0491]",
    "ur": "[\u0679\u0688\u06ba\u06d2]",
    "fa": "[\u067e\u0686\u06a9\u06af\u06cc]",
    "ar": "[\u0627-\u064a]",
}
LETTERS = {"es": "¿¡ñ", "pt": "ãõ", "de": "ß", "pl": "łąęśżź", "tr": "\u0131ğ", "ru": "ыэё"}
# Of a message's words, in one language's list. Below it, the message may be in a language that has none.
ENOUGH_SHARE = 0.4
SURE_PROBABILITY = 0.6


def detect_language(conversation: Conversation) -> str:
    return follow_language(exchange.message for exchange in (*conversation.history, conversation.current))


def follow_language(messages: Iterable[str], language: str = "", *, may_guess: bool = True) -> str:
    """That of the latest message which shows one, given the oldest first. `may_guess` allows statistics."""
    for message in messages:
        language = _identify(message[:READ_CHARACTERS], language, may_guess)
    return language or "en"


def name_language(code: str) -> str:
    return "English" if code == "en" else import_module("babel").Locale("en").languages.get(code, code)


@lru_cache(maxsize=512)
def _identify(text: str, so_far: str, may_guess: bool) -> str:
    prose = NOT_PROSE.sub(" ", text)
    written = WORD.findall(prose.replace("\u2019", "'"))
    hits, lists = list[str](), _load_lists()
    counted = 0
    for index, word in enumerate(written):
        folded = fold(word)
        languages = lists.get(folded) or ("'" in folded and lists.get(folded.split("'")[0])) or ()
        # A name such as "Le Bernardin" or "Los Angeles" is in no language.
        is_name = word.istitle() and (index > 0 or (len(written) > 1 and all(map(str.istitle, written))))
        if not is_name or (languages and len(word) > 3):
            counted += 1
            hits += languages
    scores = Counter(hits)
    if not prose.isascii():
        if script := _find_script(prose, scores["en"], so_far):
            return script
        common = " ".join(word for word in prose.split() if not word.istitle())
        scores.update(language for language, letters in LETTERS.items() if any(each in common for each in letters))
    best = max(scores.values(), default=0)
    leaders = [language for language, score in scores.items() if score == best]
    usual = so_far or "en"
    if usual in leaders and (best >= counted / 5 or prose.isascii()):
        return usual
    if best >= counted * ENOUGH_SHARE and best:
        # One borrowed word, such as "merci" or "status", does not end a conversation's language.
        if so_far and best < 2:
            return so_far
        if len(leaders) == 1 or "en" in leaders or not may_guess:
            return "en" if "en" in leaders else leaders[0]
        return next(language for language, _ in _load_identifier().rank(prose) if language in leaders)
    if leaders == ["en"] and prose.isascii():
        return "en" if best > 1 or not so_far else so_far
    if may_guess and counted >= (4 if prose.isascii() else 2):
        language, probability = _load_identifier().classify(prose)
        if len(language) == 2 and probability >= (SURE_PROBABILITY / 2 if language in leaders else SURE_PROBABILITY):
            return language
    return so_far


def _find_script(prose: str, english_words: int, so_far: str) -> str:
    for language, pattern in SCRIPTS.items():
        if (count := len(re.findall(pattern, prose))) and (english_words < 2 or count > 3 * english_words):
            return so_far if (language, so_far) in (("zh", "ja"), ("ar", "fa"), ("ar", "ur")) else language
    return ""


@cache
def _load_lists() -> dict[str, tuple[str, ...]]:
    lists: dict[str, tuple[str, ...]] = {}
    for language, words in tomllib.loads(Path(__file__).with_name("common_words.toml").read_text("utf-8")).items():
        for word in set(fold(words).split()):
            lists[word] = (*lists.get(word, ()), language)
    return lists


@cache
def _load_identifier() -> Any:
    langid = import_module("py3langid.langid")
    return run_off_loop(langid.LanguageIdentifier.from_model_file, langid.MODEL_FILE, norm_probs=True)
