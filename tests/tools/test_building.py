import io
import json
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.wrappers import Request as DecodedRequest

from apps.core.errors import Refused
from apps.tools.calling.building import Proof, build_request
from apps.tools.calling.building.body import FORM, JSON, MULTIPART
from apps.tools.specs import Command, Placement, ToolSpec

TOOL = ToolSpec("shop", "openapi", base_url="https://shop.example/v1/")
COLORS = ["blue", "black"]
RGB = {"R": 100, "G": 200}


def build(placements, arguments, *, path="/x", proofs=(), **fields):
    command = Command("c", placements=placements, method="POST", path=path, **fields)
    return build_request(TOOL, command, arguments, proofs)


def build_one(location, value, **options):
    path = "/{color}" if location == "path" else "/x"
    return build({"a": Placement(location, "color", **options)}, {"a": value}, path=path)


def decode(request):
    """The request as Werkzeug reads it."""
    body = request.body or b""
    environ = {f"HTTP_{n.upper().replace('-', '_')}": v for n, v in request.headers.items()}
    environ |= {"CONTENT_TYPE": request.headers.get("Content-Type", ""), "CONTENT_LENGTH": str(len(body))}
    environ |= {"REQUEST_METHOD": "POST", "QUERY_STRING": urlsplit(request.url).query, "wsgi.input": io.BytesIO(body)}
    return DecodedRequest(environ)


@pytest.mark.parametrize(
    ("location", "style", "explode", "text", "array", "mapping"),
    [
        ("path", None, None, "blue", "blue,black", "R,100,G,200"),
        ("path", "simple", True, "blue", "blue,black", "R=100,G=200"),
        ("path", "label", False, ".blue", ".blue,black", ".R,100,G,200"),
        ("path", "label", True, ".blue", ".blue.black", ".R=100.G=200"),
        ("path", "matrix", None, ";color=blue", ";color=blue,black", ";color=R,100,G,200"),
        ("path", "matrix", True, ";color=blue", ";color=blue;color=black", ";R=100;G=200"),
        ("query", None, None, "color=blue", "color=blue&color=black", "R=100&G=200"),
        ("query", "form", False, "color=blue", "color=blue,black", "color=R,100,G,200"),
        ("query", "spaceDelimited", None, "color=blue", "color=blue%20black", "color=R%20100%20G%20200"),
        ("query", "pipeDelimited", None, "color=blue", "color=blue%7Cblack", "color=R%7C100%7CG%7C200"),
        ("query", "tabDelimited", None, "color=blue", "color=blue%09black", "color=R%09100%09G%09200"),
        ("header", None, None, "blue", "blue,black", "R,100,G,200"),
        ("header", "simple", True, "blue", "blue,black", "R=100,G=200"),
        ("cookie", None, None, "color=blue", "color=blue; color=black", "R=100; G=200"),
        ("cookie", "form", False, "color=blue", "color=blue,black", "color=R,100,G,200"),
    ],
)
def test_every_style(location, style, explode, text, array, mapping):
    def written(value):
        request = build_one(location, value, style=style, explode=explode)
        url, headers = urlsplit(request.url), request.headers
        return headers.get("color") or headers.get("Cookie") or url.query or url.path.removeprefix("/v1/")

    assert [written("blue"), written(COLORS), written(RGB)] == [text, array, mapping]


@pytest.mark.parametrize(
    ("options", "value", "query"),
    [
        ({"style": "deepObject"}, {"a": {"b": [True]}, "c": None}, "color%5Ba%5D%5Bb%5D%5B0%5D=true"),
        ({"media_type": JSON}, {"a": "b"}, "color=%7B%22a%22%3A%22b%22%7D"),
        ({"allow_reserved": True}, "a/b:c%20&d#+%", "color=a/b:c%20%26d%23%2B%25"),
        ({"explode": False}, ["a,b", "c"], "color=a%2Cb,c"),
        ({}, "", "color="),
        ({}, [], ""),
        ({}, None, ""),
    ],
)
def test_query_values(options, value, query):
    assert urlsplit(build_one("query", value, **options).url).query == query


def test_an_argument_can_be_the_whole_query_string():
    assert build_one("querystring", {"a": [1, 2]}, media_type=FORM).url.endswith("?a=1&a=2")
    assert build_one("querystring", {"a": 1}, media_type=JSON).url.endswith("?%7B%22a%22%3A1%7D")


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a/../b", "a\\..\\b", "a\nb", [], [""], None])
@pytest.mark.parametrize("allow_reserved", [True, False])
def test_a_path_value_cannot_change_the_route(value, allow_reserved):
    with pytest.raises(Refused):
        build_one("path", value, allow_reserved=allow_reserved)


@pytest.mark.parametrize("location", ["header", "cookie"])
def test_line_breaks_are_refused(location):
    with pytest.raises(Refused, match="line break"):
        build_one(location, "a\r\nX-Admin: 1")


def test_arguments_never_take_the_place_of_static_values_credentials_or_each_other():
    placements = {
        "units": Placement("query", "units"),
        "user": Placement("query", "user"),
        "filter": Placement("query", "filter"),
        "prefs": Placement("cookie", "prefs"),
        **{name: Placement("header", name) for name in ("x-key", "x-mode", "Host", "cookie")},
    }
    members = {"UNITS": "x", "key[]": "x", "user": "x", "ok": 1}
    arguments = dict.fromkeys(["units", "x-key", "x-mode", "Host", "cookie"], "x")
    proofs = [Proof("query", "key", "k"), Proof("header", "X-Key", "k"), Proof("cookie", "sid", "k")]
    arguments |= {"filter": members, "prefs": {"sid": "x", "a": "1; sid=x"}}
    request = build(placements, arguments, path="/x?units=a,b&f[]=%2f", proofs=proofs, headers={"X-Mode": "live"})
    assert request.url == "https://shop.example/v1/x?units=a,b&f[]=%2f&ok=1&key=k"
    sent = {name: value for name, value in request.headers.items() if name != "Accept"}
    assert sent == {"X-Key": "k", "X-Mode": "live", "Cookie": "sid=k; a=1%3B%20sid=x"}


def test_a_fragment_is_not_sent_and_the_endpoints_own_query_is():
    tool = ToolSpec("t", "openapi", base_url="https://a.example/api?tenant=1")
    assert build_request(tool, Command("c", method="GET", path="/#Run"), {}).url == "https://a.example/api/?tenant=1"


@pytest.mark.parametrize(
    ("media_type", "value", "body", "content_type"),
    [
        ("application/merge-patch+json", {"a": None}, b'{"a":null}', "application/merge-patch+json"),
        (JSON, "text", b'"text"', JSON),
        (JSON, [2**70], b"[1180591620717411303424]", JSON),
        ("*/*", {"a": 1}, b'{"a":1}', JSON),
        ("text/plain", "é", "é".encode(), "text/plain; charset=utf-8"),
        ("text/csv; charset=latin-1", "é", b"\xe9", "text/csv; charset=latin-1"),
        ("application/x-ndjson", [{"a": 1}, 2], b'{"a":1}\n2\n', "application/x-ndjson"),
        ("application/xml", {"a": ["<", 2]}, b"<root><a>&lt;</a><a>2</a></root>", "application/xml"),
        (FORM, {"a": {"b": 1}, "c": [1, 2], "d": None}, b"a=%7B%22b%22%3A1%7D&c=1&c=2", FORM),
    ],
)
def test_a_whole_body_in_each_media_type(media_type, value, body, content_type):
    request = build({"a": Placement("body", "")}, {"a": value}, body_media_type=media_type)
    assert (request.body, request.headers["Content-Type"]) == (body, content_type)


def test_xml_follows_the_schemas_hints():
    tags = {"type": "array", "xml": {"wrapped": True}, "items": {"xml": {"name": "tag"}}}
    request = build(
        {name: Placement("body", name) for name in ("id", "tags")},
        {"id": 1, "tags": ["a"]},
        parameters={"properties": {"id": {"xml": {"attribute": True}}, "tags": tags}},
        body_media_type="text/xml",
        options={"xml_root": "pet"},
    )
    assert request.body == b'<pet id="1"><tags><tag>a</tag></tags></pet>'


def test_form_fields_follow_their_encoding():
    placements = {"a": Placement("body", "a", style="deepObject"), "b": Placement("body", "b", explode=False)}
    request = build(placements, {"a": {"x": [{"y": 1}]}, "b": [1, 2]}, body_media_type=FORM)
    assert list(decode(request).form.items()) == [("a[x][0][y]", "1"), ("b", "1,2")]


def test_an_object_in_a_multipart_body_is_a_json_part():
    request = build({"a": Placement("body", "a")}, {"a": {"b": 1}}, body_media_type=MULTIPART)
    assert b'name="a"\r\nContent-Type: application/json\r\n\r\n{"b":1}\r\n' in request.body


def test_a_body_is_sent_only_when_needed_and_its_static_members_win():
    placements = {"a": Placement("body", "a")}
    assert build(placements, {}).body is None
    assert build(placements, {}, is_body_required=True).body == b"{}"
    assert build(placements, {"a": 2}, static_body={"a": 1}).body == b'{"a":1}'


texts = st.text(st.sampled_from("&=?#/%+;, \"'\\[]{}.-\r\n") | st.characters(codec="utf-8"), max_size=12)
lines = texts.filter(str.isprintable)
keys = st.text("abc &=é", min_size=1, max_size=4)


@given(
    segment=lines.filter(lambda text: text and "." not in text),
    items=st.lists(texts, max_size=3),
    members=st.dictionaries(keys, texts, max_size=3),
    cookie=lines,
    fields=st.dictionaries(keys.filter(lambda key: key == key.strip()), texts, min_size=1, max_size=3),
    media_type=st.sampled_from([JSON, FORM, MULTIPART]),
)
def test_an_independent_decoder_reads_back_every_value(segment, items, members, cookie, fields, media_type):
    placements = {
        "segment": Placement("path", "id"),
        "items": Placement("query", "item"),
        "members": Placement("query", "where", style="deepObject"),
        "content": Placement("query", "json", media_type=JSON),
        "cookie": Placement("cookie", "pref"),
        **{name: Placement("body", name) for name in fields},
    }
    arguments = {"segment": segment, "items": items, "members": members, "content": members, "cookie": cookie, **fields}
    request = build(placements, arguments, path="/a/{id}/b?fixed=1", body_media_type=media_type)
    decoded, url = decode(request), urlsplit(request.url)

    assert (url.netloc, url.fragment) == ("shop.example", "")
    assert [unquote(part) for part in url.path.split("/")] == ["", "v1", "a", segment, "b"]
    query = decoded.args.to_dict(flat=False)
    assert json.loads(query.pop("json")[0]) == members
    assert query.pop("item", []) == items
    assert query == {"fixed": ["1"], **{f"where[{key}]": [value] for key, value in members.items()}}
    assert {name: unquote(value) for name, value in decoded.cookies.items()} == {"pref": cookie}
    assert (decoded.json if media_type == JSON else decoded.form.to_dict()) == fields
