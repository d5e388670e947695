import json

import pytest
import yaml
from msgspec.structs import replace

from apps.core.database.versions import to_canonical_json
from apps.core.errors import Refused
from apps.core.pages import Page
from apps.tools.calling.paging.parameters import list_paging_parameters
from apps.tools.definitions.compiling import compile_entry, write_entry
from apps.tools.importing.reimport import keep_edits
from apps.tools.specs import Paging
from tests.support.manual import read_examples
from tests.support.tool_calls import call, define, no_files
from tests.tools.paging.lists import BARE, LINKED, NUMBER, ROWS, TEXT, Style

URL = "https://shop.example"


def test_the_manuals_correction_reads_a_list_that_is_not_recognised(customer_api):
    def write(s):
        return {"found": {"orders": s.rows}, "items": ["shoes"], "resume": s.cursor}, {"X-Hits": "23"}

    Style(write, "resume_from", "cursor").serve(customer_api)
    entry = yaml.safe_load(read_examples("paging.md", "yaml")[0].replace(URL, customer_api.url))
    assert call(compile_entry(entry | {"paging": None}, no_files)).page is None
    tool = compile_entry(entry, no_files)
    assert call(tool).page == Page(10, 23, True)
    assert call(tool, is_whole=True).value == {"found": {"orders": ROWS}, "items": ["shoes"], "resume": None}
    assert list_paging_parameters(tool.tool.commands[0]) == {"resume_from", "batch"}


@pytest.mark.parametrize("off", ["off", False, {"style": "off"}])
def test_paging_that_is_off_is_neither_reported_nor_followed(customer_api, off):
    LINKED.serve(customer_api)
    tool = define(customer_api.url, "GET", LINKED.takes, paging=off)
    result = call(tool, is_whole=True)
    assert (result.page, result.value, list_paging_parameters(tool.tool.commands[0])) == (None, ROWS[:10], set())


def test_the_first_number_saves_a_request_and_the_most_pages_is_kept_to(customer_api):
    BARE.serve(customer_api)
    page = call(define(customer_api.url, "GET", BARE.takes, paging={"first": 1, "max_pages": 2}), is_whole=True).page
    assert ([r.target for r in customer_api.received], page.rows, page.has_more) == (["/", "/?page=2"], 20, True)


def test_an_offset_that_counts_pages_can_be_said_to(customer_api):
    Style(lambda s: s.rows, "offset", "page0").serve(customer_api)
    tool = define(customer_api.url, "GET", {"offset": NUMBER}, paging={"style": "page", "parameter": "offset"})
    assert call(tool, is_whole=True).value == ROWS


@pytest.mark.parametrize(
    ("paging", "message"),
    [
        ("sideways", "sideways"),
        ([1], "paging"),
        ({"paramter": "q"}, "Did you mean parameter"),
        ({"style": "cursor"}, "Name the parameter"),
        ({"style": "cursor", "parameter": "nope"}, "not one of the command's parameters"),
        ({"parameter": "q"}, "Say what q takes"),
        ({"style": "page", "parameter": "q", "size": "q"}, "cannot be both"),
        ({"rows": "body.a[0]"}, "plain names"),
        ({"next": "meta.after"}, "with body or headers"),
        ({"total": "body.["}, "JMESPath is not valid"),
        ({"first": 2}, "0 or 1"),
        ({"max_pages": 0}, "1 or more"),
    ],
)
def test_a_correction_that_cannot_work_is_refused(paging, message):
    with pytest.raises(Refused, match=message):
        define(URL, "GET", {"q": TEXT}, paging=paging)


def test_a_tools_paging_goes_to_the_commands_that_it_fits():
    def get(name, *parameters):
        return {"get": {"operationId": name, "parameters": [{"name": p, "in": "query"} for p in parameters]}}

    document = {"openapi": "3.0.0", "paths": {"/a": get("a", "at"), "/b": get("b"), "/c": get("c", "at")}}
    entry = {"name": "shop", "openapi": {"file": "shop.json", "url": URL}, "commands": {"c": {"paging": "auto"}}}
    tool = compile_entry(
        entry | {"paging": {"style": "offset", "parameter": "at"}}, lambda _: json.dumps(document).encode()
    ).tool
    assert [command.paging for command in tool.commands] == [Paging("offset", "at"), None, None]
    assert compile_entry(write_entry(tool), no_files).tool == tool


def test_a_command_that_is_not_corrected_is_stored_as_it_always_was():
    assert "paging" not in to_canonical_json(define(URL, "GET", {"page": NUMBER}, paging={"style": "auto"}).tool)


def test_a_correction_outlasts_a_new_import_while_its_parameter_does():
    [old], [wider], [other] = (
        define(URL, "GET", dict.fromkeys(names, TEXT)).tool.commands for names in ("a", "ab", "b")
    )
    draft = [replace(old, paging=Paging("cursor", "a"))]
    assert keep_edits(imported=[old], draft=draft, fresh=[wider]) == (replace(wider, paging=Paging("cursor", "a")),)
    assert keep_edits(imported=[old], draft=draft, fresh=[other])[0].paging is None
