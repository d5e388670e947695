import json

import pytest

from apps.core.errors import Refused
from apps.tools.definitions.compiling import compile_entry
from apps.tools.kinds.openapi import compile_document
from apps.tools.kinds.openapi.flaws import MAX_FLAWS, find_flaws
from tests.tools.openapi.documents import INTEGER, TEXT, arguments_of, only, problems_of, ref, write

OK = {"200": {"description": "ok"}}


def with_schema(schema, **top):
    operation = {"parameters": [{"name": "n", "in": "query", "schema": schema}], "responses": OK}
    return write({"/a": {"get": operation}}, **top)


def compile_block(files=None, **block):
    return compile_entry({"name": "shop", "type": "openapi", "openapi": block}, lambda name: files[name].encode())


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "not an OpenAPI document"),
        ('{"name": "x", "scripts": {"openapi": "3"}}', "not an OpenAPI document"),
        ("- openapi: 3.0.0", "not an OpenAPI document"),
        ("<!doctype html><script>ui({url: 'a'})</script>", "web page"),
        ("<html>\n<script>\nswagger: 1, a: b: c</script>", "web page"),
        ("swagger: '1.2'", "Version 1.2 is not supported"),
        ("openapi: 3.0.0\npaths: [", "line 3, column 1"),
    ],
)
def test_what_is_not_openapi_is_refused(source, words):
    with pytest.raises(Refused, match=words):
        compile_document(source)


def test_operation_limit(settings):
    settings.MAX_OPERATIONS = 2
    assert compile_document(write({"/a": {"get": {}, "put": {}}}))
    with pytest.raises(Refused, match="limit of 2 operations"):
        compile_document(write({"/a": {"get": {}, "put": {}, "post": {}}}))


def test_name_and_description_come_from_the_document():
    tool = compile_document('swagger: 2.0\ninfo: {title: Pet Shop, description: "Pets.\\n\\nTerms..."}').tool
    assert (tool.name, tool.description) == ("pet_shop", "Pets.")


def test_a_repeated_key_is_reported_and_blocks_nothing():
    compiled = compile_document("openapi: 3.0.0\npaths:\n  /a: {get: {summary: old, summary: new}}")
    assert only(compiled).description == "new"
    assert '"summary" is given a second time on line 3' in problems_of(compiled)


def test_an_entry_gives_its_document_in_one_of_three_ways(customer_api):
    source = with_schema(INTEGER)
    customer_api.answer("GET", "/api.json", source.encode())
    blocks = [{"file": "a.json"}, {"document": source}, {"document": json.loads(source)}]
    for block in [*blocks, {"document_url": f"{customer_api.url}/api.json"}]:
        compiled = compile_block({"a.json": source}, url="https://shop.example", **block)
        assert (compiled.tool.base_url, arguments_of(compiled)) == ("https://shop.example", {"n": INTEGER})
    with pytest.raises(Refused, match="in one of"):
        compile_block(file="a.json", document=source)


def test_files_beside_the_document_become_part_of_its_source():
    files = {
        "api/shop.json": with_schema({"$ref": "parts/a b.yaml#/Size"}),
        "api/parts/a b.yaml": "Size: {$ref: '#/Other'}\nOther: {$ref: ../whole.yaml}",
        "api/whole.yaml": "type: integer",
    }
    compiled = compile_block(files, file="api/shop.json", url="https://shop.example")
    assert (arguments_of(compiled), compiled.problems) == ({"n": INTEGER}, ())
    assert arguments_of(compile_document(compiled.source)) == {"n": INTEGER}
    assert find_flaws(compiled.source) == []


@pytest.mark.parametrize(
    "reference",
    ["../a.yaml", "x/../../a.yaml", "%2e%2e/a.yaml", "/a.yaml", "file:a.yaml", "~/a.yaml", "./~root/a.yaml", "..\\a"],
)
def test_no_file_outside_the_folder_is_asked_for(reference):
    asked = []
    compiled = compile_document(with_schema({"$ref": reference}), read_file=asked.append)
    assert asked == []
    assert "only to files in its own folder" in problems_of(compiled)


def test_a_fetched_document_reads_its_own_origin_alone(start_api):
    own, other = start_api(), start_api()
    schema = {"allOf": [{"$ref": name} for name in ("size.yaml", "moved.yaml", f"{other.url}/size.yaml")]}
    own.answer("GET", "/docs/api.json", with_schema(schema).encode())
    own.answer("GET", "/docs/size.yaml", b"type: integer")
    own.answer("GET", "/docs/moved.yaml", status=302, headers={"Location": f"{other.url}/size.yaml"})
    compiled = compile_block(document_url=f"{own.url}/docs/api.json")
    assert (arguments_of(compiled), other.received) == ({"n": INTEGER}, [])
    assert "only to its own host" in problems_of(compiled)


def test_a_document_is_fetched_through_the_guard(start_api):
    private = start_api(is_allowed=False)
    with pytest.raises(Refused) as caught:
        compile_block(document_url=f"{private.url}/api.json")
    assert (caught.value.code, private.received) == ("address_refused", [])


def test_all_files_count_towards_the_size_limit(settings):
    settings.MAX_DOCUMENT_BYTES = 1000
    source = with_schema({"allOf": [{"$ref": f"{n}.yaml"} for n in range(3)]})
    with pytest.raises(Refused, match="over the limit of 1,000 bytes"):
        compile_document(source, read_file=lambda name: b"description: " + b"x" * 400)


def test_findings_name_their_place():
    paths = {
        "/a": {"get": {"parameters": [{"name": "n", "in": "query", "schema": ref("Gone")}], "responses": OK}},
        "/b#1/{id}": {"get": {"responses": OK}},
        "/c": {"get": {"responses": {"200": {}}}},
    }
    source = write(paths, openapi="3.0.3", schemas={"Size": {**INTEGER, "default": "big"}})
    flaws = {flaw.where: flaw.message for flaw in find_flaws(source)}
    assert flaws["paths > /c > get > responses > 200"] == "'description' is a required property."
    assert "Gone leads to nothing" in flaws["paths > /a"]
    assert "'id'" in flaws["paths > /b#1/{id}"]
    assert flaws["components > schemas > Size"] == "'big' is not of type 'integer'."


def test_findings_are_capped():
    assert len(find_flaws(write({f"/{n}/{{id}}": {"get": {"responses": OK}} for n in range(150)}))) == MAX_FLAWS + 1


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
def test_the_validator_reads_no_file_or_url(version, customer_api, tmp_path):
    (tmp_path / "size.json").write_text(json.dumps(INTEGER))
    for reference in (f"{customer_api.url}/size.json", (tmp_path / "size.json").as_uri()):
        for schema in ({"$ref": reference}, {"additionalProperties": {"$ref": reference}, "default": {"a": 1}}):
            [flaw] = find_flaws(with_schema(schema, openapi=version))
            assert "leads to nothing" in flaw.message
    assert customer_api.received == []


def test_the_validator_runs_no_pattern():
    assert find_flaws(with_schema({**TEXT, "pattern": "^(a+)+$", "default": "a" * 20 + "!"})) == []
