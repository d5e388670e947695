import pytest

from apps.tools.kinds.openapi import compile_document
from apps.tools.specs import Credential
from tests.tools.openapi.documents import (
    INTEGER,
    TEXT,
    arguments_of,
    compile_operation,
    compile_paths,
    members,
    only,
    problems_of,
    request_for,
    target_for,
    write,
)


def parameter(name, location, schema=TEXT, **more):
    return {"name": name, "in": location, "schema": schema, **more}


def test_every_kind_of_operation_and_nothing_else_is_a_command():
    item = {"get": {"callbacks": {"c": {"{$url}": {"post": {}}}}}, "query": {}, "put": None, "x-any": {}}
    paths = {"/a": {**item, "additionalOperations": {"PURGE": {}}}, "/b": {"$ref": "#/x-items/b"}, "x-no": {"get": {}}}
    top = {"x-items": {"b": {"POST": {}}}, "x-ms-paths": {"/a?op=c": {"get": {}}}, "webhooks": {"w": {"post": {}}}}
    routes = [f"{command.method} {command.path}" for command in compile_paths(paths, **top).tool.commands]
    assert routes == ["GET /a", "QUERY /a", "PURGE /a", "POST /b", "GET /a?op=c"]


def test_an_operation_that_cannot_be_called_blocks_no_other():
    needy = {"parameters": [parameter("API key", "header", required=True)]}
    lost = {"parameters": [parameter("id", "qeury", required=True)]}
    item = {"get": needy, "put": lost, "additionalOperations": {"CONNECT": {}}}
    compiled = compile_paths({"/a": item, "/b": {"get": {}}})
    assert [command.enabled for command in compiled.tool.commands] == [False, False, False, True]


def names_for(ids):
    commands = compile_paths({path: {"get": {"operationId": given}} for path, given in ids.items()}).tool.commands
    return {command.path: command.name for command in commands}


def test_names_stay_close_to_the_document():
    names = names_for({"/a": "orders.list", "/b": "créer", "/c/{id}": "注文", "/d": "orders_get", "/e": "orders/get"})
    assert list(names.values())[:4] == ["orders_list", "creer", "get_c_id", "orders_get"]


def test_names_do_not_depend_on_order():
    ids = {"/a": "same", "/b": "same", "/c": "x" * 70 + "a" + "x" * 70, "/d": "x" * 141, "/e/f": None, "/e_f": None}
    assert names_for(ids) == names_for(dict(reversed(ids.items())))
    assert len(set(names_for(ids).values())) == len(ids)


@pytest.mark.parametrize(
    ("operation", "description"),
    [
        ({"summary": "List orders", "description": "Newest first."}, "List orders\nNewest first."),
        ({"summary": "List orders.", "description": "List orders by date."}, "List orders by date."),
        ({"summary": "List", "deprecated": True}, "List\nDeprecated."),
        ({"summary": None}, "POST /x"),
    ],
)
def test_description(operation, description):
    assert only(compile_operation(operation)).description == description


@pytest.mark.parametrize(
    ("path", "declared", "arguments", "target"),
    [
        ("/a/{id}", [], {"id": "1"}, "/a/1"),
        ("a", [parameter("id", "path", required=True)], {}, "/a"),
        ("/a/{order_id}", [parameter("orderId", "path", INTEGER)], {"order_id": 1}, "/a/1"),
        ("/a/:id/b:run", [parameter("id", "path")], {"id": "1"}, "/a/1/b:run"),
        ("/a/{id:[0-9]{4}}", [parameter("id", "path")], {"id": "1/2"}, "/a/1%2F2"),
        ("/a/{{id}}", [], {"id": "1"}, "/a/1"),
        ("/a/{key+}", [parameter("key", "path")], {"key": "b/c d"}, "/a/b/c%20d"),
        ("/{name=shelves/*}", [parameter("name", "path")], {"name": "shelves/1"}, "/shelves/1"),
        ("/#Action=Run", [parameter("Action", "query")], {"Action": "Run"}, "/?Action=Run"),
        ("/a?beta=true", [parameter("beta", "query")], {"beta": "no"}, "/a?beta=true"),
        ("/a?q={q}&n=", [parameter("q", "query"), parameter("n", "query")], {"q": "1", "n": "2"}, "/a?q=1&n=2"),
        ("/a?q={term}", [parameter("term", "path")], {"term": "a&b"}, "/a?q=a%26b"),
        ("/a{?page,size}", [], {"size": "5"}, "/a?size=5"),
        ("/a", [{"name": "q"}, None, "q", {"in": "query"}], {"q": "1"}, "/a?q=1"),
        ("/a", [{"name": "f", "in": "query", "content": {"application/json": {}}}], {"f": [1]}, "/a?f=%5B1%5D"),
        (
            "/a",
            [{"name": "all", "in": "querystring", "content": {"application/x-www-form-urlencoded": {}}}],
            {"all": {"a": 1}},
            "/a?a=1",
        ),
    ],
)
def test_the_url_follows_the_path_as_people_write_it(path, declared, arguments, target):
    assert target_for(compile_operation({"parameters": declared}, path), arguments) == target


@pytest.mark.parametrize(
    ("collection_format", "query"),
    [(None, "n=1,2"), ("multi", "n=1&n=2"), ("ssv", "n=1%202"), ("tsv", "n=1%092"), ("pipes", "n=1%7C2")],
)
def test_collection_formats(collection_format, query):
    declared = {"name": "n", "in": "query", "type": "array", "collectionFormat": collection_format}
    assert target_for(compile_operation({"parameters": [declared]}, swagger="2.0"), {"n": [1, 2]}) == f"/x?{query}"


def test_an_operations_parameter_replaces_its_paths():
    item = {"parameters": [parameter("X-N", "header")], "get": {"parameters": [parameter("x-n", "header", INTEGER)]}}
    assert arguments_of(compile_paths({"/a": item})) == {"x-n": INTEGER}


def test_arguments_of_one_name_are_told_apart():
    body = {"content": {"application/json": {"schema": members(id=TEXT, query_id=TEXT)}}}
    operation = {"parameters": [parameter("id", "query"), parameter("id", "path")], "requestBody": body}
    placements = only(compile_operation(operation, "/{id}")).placements
    assert {name: (placement.location, placement.name) for name, placement in placements.items()} == {
        "id": ("path", "id"),
        "query_query_id": ("query", "id"),
        "body_id": ("body", "id"),
        "query_id": ("body", "query_id"),
    }


@pytest.mark.parametrize(
    ("offered", "accept"),
    [(["text/xml", "application/vnd.shop+json"], "application/vnd.shop+json"), (["text/csv"], "text/csv")],
)
def test_accept_follows_the_successful_response(offered, accept):
    responses = {"200": {"content": dict.fromkeys(offered)}, "400": {"content": {"application/json": {}}}}
    assert request_for(compile_operation({"responses": responses}), {}).headers["Accept"] == accept


def test_the_model_sees_no_credential_or_reserved_header():
    headers = ["authorization", "Content-Type:", "Accept", "Host", "Cookie", "x-key", "X-Trace"]
    operation = {"parameters": [parameter(name, "header") for name in headers], "security": []}
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}
    compiled = compile_operation(operation, components={"securitySchemes": schemes})
    assert list(arguments_of(compiled)) == ["X-Trace"]
    assert only(compiled).security == [["Authorization", "key"]]
    assert [credential.name for credential in compiled.offered_credentials] == ["X-Key", "Authorization"]


def test_security_schemes_are_offered():
    flows = {"clientCredentials": {"tokenUrl": "/token"}, "authorizationCode": {"tokenUrl": "https://id.example/t"}}
    schemes = {
        "jwt": {"type": "http", "scheme": "Bearer"},
        "login": {"type": "http", "scheme": "basic"},
        "oauth": {"type": "oauth2", "flows": flows},
        "browser": {"type": "oauth2", "flows": {"implicit": {}}},
        "certificate": {"type": "mutualTLS"},
    }
    compiled = compile_operation(
        {}, components={"securitySchemes": schemes}, security=[{"oauth": ["read"]}, {"jwt": []}]
    )
    assert compiled.offered_credentials == (
        Credential("bearer", scheme="jwt"),
        Credential("basic", scheme="login"),
        Credential("oauth2_client", scheme="oauth", token_url="https://shop.example/token", scopes=("read",)),
        Credential("oauth2_refresh", scheme="oauth", token_url="https://id.example/t"),
        Credential("bearer", scheme="browser"),
    )
    assert only(compiled).security == [["oauth"], ["jwt"]]
    assert "security scheme certificate" in problems_of(compiled)


@pytest.mark.parametrize(
    ("top", "document_url", "endpoint"),
    [
        (
            {"servers": [{"url": "https://{z}.example/", "variables": {"z": {"enum": ["eu"]}}}]},
            "",
            "https://eu.example",
        ),
        ({"servers": [{"url": "http://a.example"}, {"url": "https://a.example"}]}, "", "https://a.example"),
        ({"servers": [{"url": "https://{own}"}, {"url": "b.example/v1"}]}, "", "https://b.example/v1"),
        ({"servers": [{"url": "v2"}]}, "https://a.example/docs/api.json", "https://a.example/docs/v2"),
        ({"servers": [{"url": "/v2"}]}, "", ""),
        ({}, "http://a.example:81/docs/api.json", "http://a.example:81"),
        ({"swagger": "2.0", "host": "a.example", "basePath": "v1", "schemes": ["http"]}, "", "http://a.example/v1"),
        ({"swagger": "2.0", "host": "a.example"}, "", "https://a.example"),
        ({"swagger": "2.0", "basePath": "/v1"}, "https://a.example/api.json", "https://a.example/v1"),
    ],
)
def test_endpoint(top, document_url, endpoint):
    compiled = compile_document(write({"/a": {"get": {}}}, **top), document_url=document_url)
    assert compiled.tool.base_url == endpoint
    assert ("Set the endpoint URL" in problems_of(compiled)) == (not endpoint)


def test_an_operation_keeps_its_own_server_unless_the_endpoint_is_given():
    paths = {"/a": {"servers": [{"url": "https://files.example"}], "get": {}, "put": {"servers": [{"url": "/v2"}]}}}
    source = write(paths, servers=[{"url": "https://a.example/v1"}])
    own = [command.base_url for command in compile_document(source).tool.commands]
    assert own == ["https://files.example", "https://a.example/v2"]
    assert not any(command.base_url for command in compile_document(source, base_url="https://b.example").tool.commands)
