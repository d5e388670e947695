"""Callboard's own sentences, in the visitor's language."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def say(key: str, language: str, **values: Any) -> str:
    """In English if the language has no such sentence. A list among the values is joined with commas."""
    phrases = _load_phrases()
    words = {
        name: ", ".join(map(str, each)) if isinstance(each, list | tuple) else each for name, each in values.items()
    }
    return phrases[key].get(language, phrases[key]["en"]).format(**words)


def list_wordings(key: str) -> list[str]:
    """In every language."""
    return list(_load_phrases()[key].values())


@cache
def _load_phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))
