import re
import sys
from contextlib import suppress

# Control characters but for tab and newline, and those that reverse text: with them a reply could redraw the screen.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str, end: str = "\n") -> None:
    """Progress, which goes to standard error."""
    # A terminal that has been closed must not keep the children from being stopped.
    with suppress(OSError):
        print(plain(text), end=end, file=sys.stderr, flush=True)


def plain(text: str) -> str:
    return CONTROLS.sub("", text)
