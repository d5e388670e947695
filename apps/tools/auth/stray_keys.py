"""Finds keys in text that no request sends, such as a description, an example or a prompt."""

import re

from apps.tools.auth.literal_keys import KEY_SHAPE, MARKER, holds_key

REMOVED = "KEY_REMOVED"
TOKEN = r"([\w+/=.-]{16,})"
AFTER_BEARER = re.compile(rf"Bearer +{TOKEN}")
AFTER_LABEL = re.compile(rf"(?i:api[ _-]?key|access[ _-]?key|token|secret|password)(?: is)?[ \t:=\"'`]{{1,5}}{TOKEN}")
SAMPLE = re.compile(rf"""(?:default|example|const)["']?[ \t]*:[ \t]*["']?{TOKEN}""")
NAME = re.compile(r"""\bname["']?[ \t]*:[ \t]*["']?([\w.-]+)""")
# How far a parameter's name may be from its example, in characters.
NEARBY = 300
RANDOM_RUN = re.compile(r"[A-Za-z0-9]{8,}")


def is_random(text: str) -> bool:
    """Unlike a long name, even one with a version in it."""
    runs = RANDOM_RUN.findall(text)
    return not text.startswith(MARKER) and any(sum(map(str.isdigit, run)) >= 2 for run in runs) and not text.isdigit()


def find_in_document(text: str) -> set[str]:
    """Those in a provider's known shape, and the samples of parameters that are named as keys."""
    found = {match[0] for match in KEY_SHAPE.finditer(text) if not text[match.start() - 1 : match.start()].isalnum()}
    # Any JSON in base64 starts as a JWT does.
    found = {key for key in found if not key.startswith("eyJ") or key.count(".") >= 2}
    found.update(AFTER_BEARER.findall(text))
    for sample in SAMPLE.finditer(text):
        if is_random(sample[1]):
            names = NAME.finditer(text, max(sample.start() - NEARBY, 0), sample.end() + NEARBY)
            nearest = min(names, key=lambda name: abs(name.start() - sample.start()), default=None)
            if nearest and holds_key(nearest[1], ""):
                found.add(sample[1])
    return {key.rstrip(".") for key in found if is_random(key)}


def is_in_prompt(text: str) -> bool:
    return bool(find_in_document(text)) or any(map(is_random, AFTER_LABEL.findall(text)))
