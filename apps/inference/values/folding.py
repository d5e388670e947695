"""Text as it is compared: without case or accents, and with each character still in its place."""

import unicodedata

PLAIN = {"\u0131": "i", "ł": "l", "ø": "o", "\u2019": "'", "\u2212": "-", "\u2011": "-", "ª": "º", "º": "º"}
PLAIN |= {"\u066b": ".", "\u066c": ",", "\u066a": "%"}
# Kana and Hangul decompose too, into other sounds.
FIRST_SYLLABLE, FIRST_WIDE_FORM = "\u3001", "\uff00"


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in PLAIN:
            folded = PLAIN[character]
        elif character.isdecimal():
            folded = str(int(character))
        elif FIRST_SYLLABLE <= character < FIRST_WIDE_FORM or unicodedata.category(character) in ("No", "So"):
            return character
        else:
            folded = unicodedata.normalize("NFKD", character)[0].lower()[0]
        if code < ord(FIRST_SYLLABLE):
            self[code] = folded
        return folded


_FOLDS = _Folds()


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDS)
