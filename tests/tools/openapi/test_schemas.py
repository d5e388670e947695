import pytest
from jsonschema import Draft202012Validator

from apps.core.errors import Refused
from tests.tools.openapi.documents import (
    INTEGER,
    TEXT,
    arguments_of,
    compile_body,
    compile_paths,
    members,
    only,
    problems_of,
    ref,
)


def accepts(compiled, value):
    return Draft202012Validator(only(compiled).parameters).is_valid({"field": value})


def compile_field(schema, **schemas):
    return compile_body(members(field=schema), schemas=schemas)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"type": "string", "nullable": True}, {"type": ["string", "null"]}),
        ({"type": ["string", None]}, {"type": ["string", "null"]}),
        ({"anyOf": [TEXT, {"type": "null"}]}, {"type": ["string", "null"]}),
        ({**TEXT, "enum": ["a"], "x-nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"type": "Int"}, INTEGER),
        ("string", TEXT),
        (None, {}),
        ({"type": "whatever", "items": 3}, {"type": "array", "items": {}}),
        ({**TEXT, "enum": [1, True, "1"]}, {**TEXT, "enum": ["1", "true"]}),
        ({**INTEGER, "enum": ["1", "2"], "default": "2"}, {**INTEGER, "enum": [1, 2], "default": 2}),
        ({**INTEGER, "enum": ["low", "high"]}, {**TEXT, "enum": ["low", "high"]}),
        ({**TEXT, "enum": []}, TEXT),
        ({"const": 3}, {**INTEGER, "enum": [3]}),
        ({"type": "array", "enum": ["a"], "items": TEXT}, {"type": "array", "items": {**TEXT, "enum": ["a"]}}),
        ({**INTEGER, "default": "many"}, INTEGER),
        ({**TEXT, "enum": ["a"], "default": "b"}, {**TEXT, "enum": ["a"]}),
        ({"type": "boolean", "default": "false"}, {"type": "boolean", "default": False}),
        ({**INTEGER, "minimum": 0, "exclusiveMinimum": True}, {**INTEGER, "exclusiveMinimum": 0}),
        ({**INTEGER, "maximum": "9", "exclusiveMaximum": False, "maxLength": 2}, {**INTEGER, "maximum": 9}),
        ({**INTEGER, "minimum": 9, "maximum": 1}, INTEGER),
        ({"type": "number", "multipleOf": 0.01}, {"type": "number"}),
        ({**TEXT, "pattern": "/^a+$/"}, {**TEXT, "pattern": "^a+$"}),
        ({**TEXT, "pattern": "^(?!x)"}, TEXT),
        ({**TEXT, "pattern": "^arn:/^.+$"}, TEXT),
        ({**TEXT, "pattern": "^[^$a]\\$a|(?:^b$)"}, {**TEXT, "pattern": "^[^$a]\\$a|(?:^b$)"}),
        ({"type": "array", "items": [TEXT, INTEGER]}, {"type": "array", "prefixItems": [TEXT, INTEGER], "items": {}}),
        ({"allOf": [{**INTEGER, "maximum": 5}, {"maximum": 9}]}, {**INTEGER, "maximum": 5}),
        ({**TEXT, "$id": "https://x.example", "xml": {"name": "n"}, "x-note": 1, "title": "Field"}, TEXT),
    ],
)
def test_a_schema_becomes_what_its_author_meant(written, meant):
    assert arguments_of(compile_field(written))["field"] == meant


def test_an_invalid_pattern_is_reported():
    assert "POST /x: The pattern [a- is left" in problems_of(compile_field({**TEXT, "pattern": "[a-"}))


def test_a_command_holds_only_the_definitions_it_needs():
    schemas = {"Line": members(price=ref("Price")), "Price": members(cents=ref("Cents")), "Cents": INTEGER}
    compiled = compile_field({"type": "array", "items": ref("Line")}, **schemas, Unused=members(a=TEXT))
    assert list(only(compiled).parameters["$defs"]) == ["Line", "Price"]
    assert accepts(compiled, [{"price": {"cents": 1}}])
    assert not accepts(compiled, [{"price": {"cents": "x"}}])


def test_a_description_beside_a_reference_wins():
    compiled = compile_field({**ref("Id"), "description": "The order"}, Id={**TEXT, "description": "An id"})
    assert arguments_of(compiled)["field"] == {**TEXT, "description": "The order"}


def test_read_only_members_go_at_any_depth_and_across_all_of():
    base = members(id=ref("Id"), city=TEXT)
    compiled = compile_field({"allOf": [base, {"required": ["id", "city"]}]}, Id={**INTEGER, "readOnly": True})
    assert arguments_of(compiled)["field"] == members("city", city=TEXT)


def test_closed_parts_of_all_of_do_not_exclude_each_other():
    parts = [{**members(**{name: TEXT}), "additionalProperties": False} for name in "ab"]
    compiled = compile_field({"allOf": parts})
    assert accepts(compiled, {"a": "1", "b": "2"})
    assert not accepts(compiled, {"c": "3"})


def test_a_value_may_fit_several_alternatives():
    compiled = compile_field({"oneOf": [members(a=TEXT), members(b=TEXT)]})
    assert accepts(compiled, {"a": "1"})
    assert not accepts(compiled, 1)


def test_a_nullable_reference_takes_null_only_where_it_says_so():
    pair = members(first={"allOf": [ref("Pet")], "nullable": True}, second=ref("Pet"))
    compiled = compile_field(pair, Pet=members(name=TEXT))
    assert accepts(compiled, {"first": None})
    assert not accepts(compiled, {"second": None})


@pytest.mark.parametrize("listed", [{"oneOf": [ref("Cat"), ref("Dog")]}, {}], ids=["one_of", "inheritance"])
def test_a_discriminator_offers_each_kinds_members(listed):
    discriminator = {"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat", "dog": "Dog"}}
    schemas = {
        "Pet": {**members("kind", kind=TEXT), "discriminator": discriminator, **listed},
        "Cat": {"allOf": [ref("Pet"), members(lives=INTEGER)]},
        "Dog": {"allOf": [ref("Pet"), members(breed=TEXT)]},
    }
    assert list(arguments_of(compile_body(ref("Pet"), schemas=schemas))) == ["kind", "lives", "breed"]
    assert list(arguments_of(compile_body(ref("Cat"), schemas=schemas))) == ["kind", "lives"]
    nested = compile_field(ref("Pet"), **schemas)
    assert accepts(nested, {"kind": "cat", "lives": 9})
    assert accepts(nested, {"kind": "cat", "lives": "many"}) == (not listed)


@pytest.mark.parametrize(
    "schemas",
    [
        {"A": ref("A")},
        {"A": {"allOf": [ref("B")]}, "B": {"allOf": [ref("A"), members(a=ref("A"))]}},
        {"A": {"oneOf": [ref("B"), TEXT]}, "B": {"anyOf": [ref("A"), members(a=TEXT)]}},
        {"A": members(a={"allOf": [ref("A"), members(b=ref("A"))]})},
    ],
)
def test_cycles_can_be_checked(schemas):
    assert accepts(compile_field(ref("A"), **schemas), {})


def test_a_long_chain_of_references_needs_no_deep_stack():
    schemas = {f"S{n}": members(next=ref(f"S{n + 1}")) for n in range(1500)}
    assert len(only(compile_field(ref("S0"), **schemas)).parameters["$defs"]) == 1499


@pytest.mark.parametrize(
    "reference",
    [
        "#/components/schemas/a~1b%20c",
        "#/components/schemas/Box/allOf/0/properties/size",
        "#/definitions/Size",
        "Size",
        "#/$defs/Inner",
        "#anchored",
        "https://shop.example/size",
    ],
)
def test_references_into_odd_places(reference):
    schemas = {
        "a/b c": INTEGER,
        "Size": {**INTEGER, "$anchor": "anchored", "$id": "https://shop.example/size"},
        "Box": {"allOf": [members(size=INTEGER)], "$defs": {"Inner": INTEGER}},
    }
    compiled = compile_field({"$ref": reference}, **schemas)
    assert (arguments_of(compiled)["field"], compiled.problems) == (INTEGER, ())


def test_a_dangling_reference_is_left_open_and_reported():
    compiled = compile_field(ref("Gone"))
    assert arguments_of(compiled)["field"] == {}
    assert "POST /x: The reference #/components/schemas/Gone leads nowhere" in problems_of(compiled)


def test_schemas_too_large_to_copy_into_every_command_lose_their_deepest_parts(settings):
    settings.MAX_DOCUMENT_BYTES = 40_000
    schemas = {f"S{n}": members(next=ref(f"S{(n + 1) % 100}")) for n in range(100)}
    operation = {"post": {"requestBody": {"content": {"application/json": {"schema": ref("S0")}}}}}
    compiled = compile_paths({f"/{n}": operation for n in range(20)}, schemas=schemas)
    *kept, last = compiled.tool.commands[-1].parameters["$defs"].values()
    assert len(kept) > 10
    assert last == {"type": "object"}
    assert "left open" in problems_of(compiled)


def test_text_multiplied_by_references_is_refused():
    with pytest.raises(Refused, match="over the limit"):
        compile_body(
            members(**{f"f{n}": ref("Long") for n in range(5000)}), schemas={"Long": {"description": "x" * 10**6}}
        )
