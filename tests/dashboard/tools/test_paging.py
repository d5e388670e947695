import pytest

from apps.tools.specs import Paging
from tests.dashboard.tools.pages import Editor, read_saved
from tests.support.building import function_entry, make_tool
from tests.tools.paging.lists import LINKED

ROWS = "/w/acme/functions/rows/"


@pytest.fixture(autouse=True)
def tool(workspace, customer_api):
    LINKED.serve(customer_api)
    return make_tool(workspace, function_entry("rows", customer_api.url, required=[], at="integer"))


def fill(editor, **paging):
    return editor.fill(**{f"paging-{name}": value for name, value in paging.items()})


def test_test_shows_what_was_recognised_and_a_correction_before_it_is_saved(dashboard):
    editor = Editor(dashboard, ROWS).press("test")
    assert "10 rows of 23" in editor.html
    assert "10 rows of 23" not in fill(editor, style="off").press("test").html


def test_a_correction_is_saved_kept_and_cleared(dashboard, api):
    fill(Editor(dashboard, ROWS), style="page", parameter="at", first="0").save()
    Editor(dashboard, ROWS).fill(description="Other words.").save()
    assert api("GET", "tools/rows/commands/rows/")["paging"] == {"style": "page", "parameter": "at", "first": 0}
    fill(Editor(dashboard, ROWS), style="auto", parameter="", first="").save()
    assert read_saved("rows").commands[0].paging is None


def test_a_correction_that_cannot_work_is_explained_and_stays_typed(dashboard):
    editor = fill(Editor(dashboard, ROWS), style="page", parameter="nope").press("save")
    assert "Paging names nope" in editor.html and 'value="nope"' in editor.html


def test_the_api_sets_it_and_checks_it(api):
    path = "tools/rows/commands/rows/"
    command = api("GET", path)
    api("PUT", path, command | {"paging": {"style": "off"}})
    assert read_saved("rows").commands[0].paging == Paging("off")
    assert "cursor" in str(api("PUT", path, command | {"paging": {"style": "cursor"}}, expect=400))
