import copy

import pytest

from apps.core.errors import Refused
from apps.core.schemas.validation import check_arguments, check_schema

LINE = {"type": "object", "properties": {"count": {"type": "integer"}, "note": {"type": "string"}}}


def check(schema, value):
    return check_arguments({"type": "object", "properties": {"a": schema}, "$defs": {"line": LINE}}, {"a": value})


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        ({"type": "boolean"}, "false", False),
        ({"type": "boolean"}, "True", True),
        ({"type": "integer"}, "5", 5),
        ({"type": "integer"}, 5.0, 5),
        ({"type": "integer"}, "123456789012345678901234567890", 123456789012345678901234567890),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "string"}, 42, "42"),
        ({"type": ["string", "integer"]}, "5", "5"),
        ({"type": ["string", "null"]}, None, None),
        ({"enum": ["celsius", "kelvin"]}, "Celsius", "celsius"),
        ({"type": "integer", "enum": [1, 2]}, "2", 2),
        ({"type": "array", "items": {"type": "integer"}}, "5", [5]),
        ({"anyOf": [{"type": "array"}, {"type": "integer"}, {"type": "null"}]}, "5", 5),
        ({"type": "array", "items": {"$ref": "#/$defs/line"}}, [{"count": "2", "note": None}], [{"count": 2}]),
        ({"$ref": "#/$defs/line"}, '{"count": "2"}', {"count": 2}),
        ({"oneOf": [{"type": "null"}, LINE]}, {"count": "2"}, {"count": 2}),
        ({"type": "string", "pattern": "^(?!x)"}, "left to the API", "left to the API"),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 19.99),
    ],
)
def test_a_value_that_can_mean_one_thing_is_sent_as_that(schema, given, sent):
    before = copy.deepcopy(given)
    assert repr(check(schema, given)) == repr({"a": sent})
    assert given == before


@pytest.mark.parametrize(
    ("schema", "given", "message"),
    [
        ({"type": "boolean"}, "maybe", 'a: the value is not of type "boolean"'),
        ({"type": "boolean"}, 1, "boolean"),
        ({"type": "integer"}, "1,234", "integer"),
        ({"type": "integer"}, "2.5", "integer"),
        ({"type": "integer"}, True, "integer"),
        ({"type": "number"}, float("nan"), "a must be a finite number"),
        ({"type": "array"}, "x, y", "array"),
        ({"enum": ["ab", "AB"]}, "Ab", r'a must be one of \["ab","AB"\]'),
        ({"type": "array", "items": {**LINE, "required": ["count"]}}, [{}], r"a\[0\].count is required"),
        ({"oneOf": [{"required": ["x"]}, {"required": ["y"]}]}, {}, "a.x is required, or a.y is required"),
        ({"type": "string", "pattern": r"^[\u0041-\u005A]+$"}, "abc", "does not match the pattern"),
        ({"type": "string", "pattern": "^(a+)+$"}, "a" * 5000 + "!", "does not match the pattern"),
        ({"type": "string"}, "\ud800", "half of a Unicode character"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_any_other_is_refused_with_its_place(schema, given, message):
    with pytest.raises(Refused, match=message):
        check(schema, given)


def test_nulls_and_unknown_arguments_are_left_out():
    assert check_arguments(LINE, {"count": 1, "note": None, "admin": True}) == {"count": 1}


def test_arguments_named_by_a_branch_or_by_an_open_schema_are_kept():
    assert check_arguments({"type": "object", "anyOf": [LINE]}, {"count": "1", "x": 1}) == {"count": 1}
    assert check_arguments({**LINE, "additionalProperties": True}, {"x": 1}) == {"x": 1}


def test_missing_lists_what_was_left_out_or_null():
    with pytest.raises(Refused) as caught:
        check_arguments({**LINE, "required": ["count", "note"]}, {"note": None})
    assert caught.value.details["missing"] == ["count", "note"]


def test_arguments_must_be_an_object_of_bounded_depth():
    deep = []
    for _ in range(2000):
        deep = [deep]
    with pytest.raises(Refused, match="levels deep"):
        check({}, deep)
    with pytest.raises(Refused, match="JSON object"):
        check_arguments(LINE, ["count"])


def test_a_schema_reads_no_file_and_no_server(customer_api, tmp_path):
    (tmp_path / "s.json").write_text("{}")
    for url in (f"{customer_api.url}/s.json", (tmp_path / "s.json").as_uri()):
        with pytest.raises(Refused, match="not valid"):
            check_schema({"properties": {"a": {"$ref": url}}})
    check_schema({"$schema": f"{customer_api.url}/meta"})
    assert not customer_api.received


def test_an_invalid_schema_names_the_place():
    with pytest.raises(Refused, match=r"properties\.a\.type"):
        check_schema({"properties": {"a": {"type": "text"}}})


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_references_that_double_the_work_at_each_step_are_refused(keyword):
    levels = {f"n{n}": {keyword: [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(18)}
    with pytest.raises(Refused, match="branches too often"):
        check_arguments({"$ref": "#/$defs/n0", "$defs": {**levels, "n18": LINE}}, {})


def test_a_recursive_schema_takes_a_large_value():
    tree = {"type": "object", "properties": {"name": {}, "parts": {"type": "array", "items": {"$ref": "#"}}}}
    value = {"parts": [{"parts": [{"name": "leaf"}] * 50}] * 50}
    assert check_arguments(tree, value) == value


@pytest.mark.parametrize(("keyword", "value"), [("unevaluatedProperties", {"a": 1}), ("unevaluatedItems", [1])])
def test_a_keyword_that_doubles_the_work_at_each_level_is_left_to_the_api(keyword, value):
    schema = {}
    for _ in range(8):
        schema = {"allOf": [schema], keyword: False}
    assert check_arguments({"type": "object", "properties": {"x": schema}}, {"x": value}) == {"x": value}
