import json
import tracemalloc

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import Refused
from apps.core.formats.documents import load_document

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


def refusal(data):
    with pytest.raises(Refused) as caught:
        load_document(data)
    return caught.value


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2026-02-03", "2026-02-03"),
        ("2026-02-03T10:00:00Z", "2026-02-03T10:00:00Z"),
        ("no", "no"),
        ("12:30", "12:30"),
        ("01234", "01234"),
        ("1_000", "1_000"),
        ("1e-8", 1e-8),
        ("0x1F", 31),
        ("123456789012345678901234567890", 123456789012345678901234567890),
        (".inf", ".inf"),
        ("1e999", "1e999"),
        ("TRUE", True),
        ("~", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!int '1'", 1),
        ("!!python/object/apply:os.getcwd []", []),
        ("caf\x92\x85\u2028e", "caf\x92\x85\u2028e"),
        ("|\n  \tindented\n", "\tindented\n"),
    ],
)
def test_yaml_values(written, value):
    [read] = load_document(f"key: {written}").values()
    assert (read, type(read)) == (value, type(value))


def test_keys_stay_text():
    assert list(load_document("200: a\n1.10: b\ntrue: c\nnull: d")) == ["200", "1.10", "true", "null"]


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    document = load_document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b], '<<': kept}")
    assert document["c"] == {"x": 3, "y": 1, "z": 2, "<<": "kept"}


@given(st.dictionaries(st.text(), VALUES))
def test_what_is_written_is_read_back(value):
    assert load_document(json.dumps(value)) == value
    assert load_document(json.dumps(value, ensure_ascii=False).encode()) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ['{"name": "café 🙂"}', "name: café 🙂\r\n", "---\nname: café 🙂\n---\n"])
def test_encodings(text, encoding):
    assert load_document(text.encode(encoding)) == {"name": "café 🙂"}


def test_pasted_text_may_start_with_a_byte_order_mark():
    assert load_document("\ufeffa: 1") == {"a": 1}


@pytest.mark.parametrize("text", ["```yaml\na: 1\n```\n", '\n```json\r\n{"a": 1}\r\n```'])
def test_a_code_fence_is_not_part_of_the_document(text):
    assert load_document(text) == {"a": 1}


def test_json_as_people_edit_it():
    text = '// shop\n{"url": "http://x/*,]", /* old */ "ids": [1, 2, // more\n ],}'
    assert load_document(text) == {"url": "http://x/*,]", "ids": [1, 2]}


def test_json_gives_only_values_that_can_be_stored():
    assert load_document(r'["\ud83d", "\ud83d\ude42", NaN, 1e999]') == ["?", "🙂", "NaN", "1e999"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ('{"a": 1, // note\n "b": 2 "c": 3}', "JSON at line 2, column 9"),
        ("a: 1\n\tb: 2", "YAML at line 2, column 1"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ("é: 1\nb: x\0y", "line 2, column 5"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: &a [*a]", "names no anchor"),
        ("url: {{host}}", "put quotes"),
        ("<<: 1", "takes a mapping"),
        ("a: 1\na: 2", '"a" is given a second time on line 2'),
        ('{"a": 1, "a": 2}', '"a" is given twice'),
        ("a: 1\nb: café".encode("cp1252"), "Line 2 is not UTF-8"),
        pytest.param("a: " + "1" * 5000, "too many digits", id="digits"),
    ],
)
def test_a_refusal_names_the_cause(data, words):
    assert words in refusal(data).message


def test_a_caller_can_accept_repeated_keys():
    repeats = []
    assert load_document("a: 1\na: 2", on_repeat=repeats.append) == {"a": 2}
    assert len(repeats) == 1


@pytest.mark.parametrize(
    "nest", [lambda n: "[" * n + "]" * n, lambda n: "[" * n + "a" + "]" * n, lambda n: "- " * n + "a"]
)
def test_depth_limit(nest):
    assert load_document(nest(200))
    assert refusal(nest(201)).code == "document_too_deep"
    assert "nest" in refusal(nest(100_000)).message


def test_aliases_count_towards_depth():
    chain = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(200))]
    assert load_document("\n".join(chain[:-1]))
    assert refusal("\n".join(chain)).code == "document_too_deep"


def test_size_limit_is_in_bytes(settings):
    settings.MAX_DOCUMENT_BYTES = 10
    assert load_document("é" * 5)
    assert "limit of 10 bytes" in refusal("é" * 6).message


def test_a_flood_of_empty_lists_counts_as_too_large(settings):
    settings.MAX_DOCUMENT_BYTES = 1000
    assert refusal(json.dumps([[]] * 200)).code == "document_too_large"


def doubling(template):
    return "\n".join(["a0: &a0 {k: v}", *(f"a{n + 1}: &a{n + 1} " + template.replace("N", str(n)) for n in range(60))])


@pytest.mark.parametrize(
    "bomb",
    [doubling("[*aN, *aN]"), doubling("{<<: [*aN, *aN]}"), f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]"],
    ids=["lists", "merges", "text"],
)
def test_alias_bombs_are_refused_unexpanded(bomb):
    tracemalloc.start()
    try:
        assert refusal(bomb).code == "document_too_large"
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_ordinary_aliases_are_read():
    shared = {"type": "string"}
    assert load_document(yaml.safe_dump([shared] * 1000)) == [shared] * 1000
