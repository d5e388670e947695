import gzip

import pytest

from apps.core.schemas.validation import check_arguments
from apps.inference.conversation import Function
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.grammar import simplify
from apps.tools.kinds.openapi import compile_document
from tests.inference.conftest import takes
from tests.support.shared_data import DATA, needs_shared_data

NODE = takes(["name"], name="string", children={"type": "array", "items": {"$ref": "#/$defs/node"}})
PORTABLE = {
    "type",
    "enum",
    "anyOf",
    "properties",
    "required",
    "items",
    "additionalProperties",
    "description",
    "default",
}


def list_keywords(schema):
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return set(schema).union(*map(list_keywords, inner))


def test_bounds_and_patterns_become_words():
    code = {"type": "string", "description": "The code.", "pattern": r"(?=\d)\w+", "format": "password", "maxLength": 8}
    assert simplify(takes(code=code))["properties"]["code"] == {
        "type": "string",
        "description": r"The code. (format password, pattern (?=\d)\w+, maxLength 8)",
    }


def test_references_and_parts_are_worked_in_with_required_properties_first():
    parts = [takes(note="string"), {"$ref": "#/$defs/a~1b"}]
    simple = simplify({"allOf": parts, "$defs": {"a/b": takes(["id"], id={"type": ["integer", "null"]})}})
    assert list(simple["properties"].items()) == [
        ("id", {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        ("note", {"type": "string"}),
    ]


def test_a_schema_that_refers_to_itself_ends_and_still_takes_its_values():
    simple = simplify(
        takes(tree={"$ref": "#/$defs/node"}, loop={"$ref": "#/properties/loop"}) | {"$defs": {"node": NODE}}
    )
    tree = {"name": "leaf"}
    for _ in range(6):
        tree = {"name": "branch", "children": [tree]}
    assert check_arguments(simple, {"tree": tree}) == {"tree": tree}


def test_a_huge_schema_is_shown_in_outline():
    unused = {f"type{number}": NODE for number in range(500)}
    function = Function("f", "", takes(id="string") | {"$defs": unused | {"node": NODE}})
    assert len(Catalogue([function]).get_listing("f").tool.definition) < 300


@needs_shared_data
@pytest.mark.parametrize("name", ["box.json.gz", "adyen.yaml.gz"])
def test_real_documents_keep_to_the_keywords_that_every_engine_compiles(name):
    commands = compile_document(gzip.decompress((DATA / "openapi" / name).read_bytes())).tool.commands
    assert set().union(*(list_keywords(simplify(command.parameters)) for command in commands)) <= PORTABLE
