import re

from tests.support.manual import DOCS


def test_every_test_that_the_page_names_is_there():
    named = re.findall(r"`([\w/]+\.py)`", (DOCS / "security.md").read_text())
    assert named
    assert [name for name in named if not (DOCS.parent / "tests" / name).is_file()] == []
