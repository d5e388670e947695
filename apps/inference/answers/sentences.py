"""Cuts a stream of text into sentences, as soon as each is known to be whole."""

import re

END = re.compile(r"[.!?\u061f][\"'”»)*_]{0,3}[ \t]\s*|[。\uff01\uff1f]\s*|\n\s*")
# A list's number, an initial, or an abbreviation.
NO_END = re.compile(
    r"(?:^[\s#*>-]*\d{1,3}|(?<![\w'])[^\W\d]|\b(?:Mrs?|Ms|Dr|Prof|Sra?|St|Ave|Apt|Mt|Nr|nr|[Vv]s|approx|ca|bzw|Inc"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)|\b(?i:am|den|vom|zum|bis|der|dem|tag,|woch,|tag|woch) \d\d?)\Z"
)
LOOK_BACK = 12


class Splitter:
    def __init__(self) -> None:
        self.rest = ""

    def feed(self, piece: str) -> list[str]:
        """The sentences that this piece completes, each with the space after it."""
        searched, text = max(len(self.rest) - 4, 0), self.rest + piece
        sentences, start = [], 0
        for end in END.finditer(text, searched):
            before = text[max(start, end.start() - LOOK_BACK) : end.start()]
            if "\n" in end[0] or end[0][0] != "." or not NO_END.search(before):
                sentences.append(text[start : end.end()])
                start = end.end()
        self.rest = text[start:]
        return sentences
