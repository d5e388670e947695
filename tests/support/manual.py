import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def read_examples(page, language):
    """The text of each fenced block in that language on a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
