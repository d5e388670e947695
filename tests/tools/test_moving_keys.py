"""A key that is typed into a tool is sent as it was written, and is stored nowhere as text."""

import json
from io import StringIO

import pytest
import yaml
from django.apps import apps
from django.core.management import call_command

from apps.tenants.scoping import in_workspace
from apps.tools.calling.trying import try_command
from apps.tools.models import Tool
from tests.dashboard.tools.pages import Editor
from tests.support.building import deploy, make_agent

KEY, OTHER = "a1b2c3d4e5f6a7b8c9d0e1f2", "9z8y7x6w5v4u3t2s1r0q9p8o"
SCRIPT = "Tools: first, second\n\nGo.\n---\nName: first\n\n#!{}\n---\nName: second\n\n#!{}\n"
SHOP = "/w/acme/tools/shop/openapi/"


def write_document(url, path="/orders", **operation):
    operations = {path: {"get": {"operationId": "look", **operation}}, "/other": {"get": {"operationId": "other"}}}
    return {"openapi": "3.0.3", "info": {"title": "Shop"}, "servers": [{"url": url}], "paths": operations}


def with_parameter(url, location, name, **schema):
    return write_document(url, parameters=[{"name": name, "in": location, "required": True, "schema": schema}])


def list_places(key):
    """The tables that hold it as text."""
    return [model.__name__ for model in apps.get_models() if key in str(list(model._base_manager.values_list()))]


@pytest.fixture
def send(workspace, customer_api):
    """Runs a command of the saved tool, and returns the request that its API got."""

    def send(name="look", server=customer_api):
        with in_workspace(workspace):
            tool = Tool.objects.get().read_draft()
            [command] = [command for command in tool.commands if command.name == name]
            result = try_command(workspace=workspace, tool=tool, command=command, arguments={}, actor=None)
        assert result.ok, result.error
        assert KEY not in result.url
        return server.last

    return send


@pytest.fixture
def define(api):
    return lambda expect=201, **entry: api("POST", "tools/", {"definition": {"name": "shop", **entry}}, expect=expect)


ENTRIES = {
    "a server's query": (
        lambda url: write_document(f"{url}/v1?lang=en&api_key={KEY}"),
        f"/v1/orders?lang=en&api_key={KEY}",
    ),
    "a server's path": (lambda url: write_document(f"{url}/hooks/{KEY}/v1"), f"/hooks/{KEY}/v1/orders"),
    "a path": (lambda url: write_document(url, f"/orders?sig={KEY}"), f"/orders?sig={KEY}"),
    "a default": (lambda url: with_parameter(url, "query", "token", default=KEY), f"/orders?token={KEY}"),
    "an only value": (lambda url: with_parameter(url, "query", "appid", enum=[KEY]), f"/orders?appid={KEY}"),
}


@pytest.mark.parametrize("place", ENTRIES)
def test_a_key_in_a_document_through_apply_and_export(workspace, customer_api, tmp_path, send, place):
    write, target = ENTRIES[place]
    file = {"workspace": "acme", "tools": [{"name": "shop", "openapi": {"document": write(customer_api.url)}}]}
    (path := tmp_path / "file.yaml").write_text(
        yaml.safe_dump(file | {"agents": [{"name": "a", "instructions": "Help.", "skills": ["shop"]}]})
    )
    call_command("apply", path, "--deploy", "staging", stdout=StringIO())
    assert call_command("apply", path, "--deploy", "staging", stdout=StringIO()) == "No changes."
    assert (send().target, list_places(KEY)) == (target, [])
    assert (KEY in send("other").target) == ("server" in place)
    call_command("export", "acme", stdout=(exported := StringIO()))
    assert "KEY_KEPT_AS_SECRET_1" in exported.getvalue()
    assert KEY not in exported.getvalue()


@pytest.mark.parametrize("place", ENTRIES)
def test_a_key_in_a_pasted_document_survives_the_next_edit_of_it(dashboard, customer_api, send, place):
    write, target = ENTRIES[place]
    editor = Editor(dashboard, "/w/acme/tools/~new/openapi/").fill(source=json.dumps(write(customer_api.url), indent=1))
    editor.press("read").fill(name="shop", description="Orders").save()
    editor = Editor(dashboard, SHOP)
    assert "Keys were taken out" in editor.html
    editor.fill(source=Tool.unscoped.get().source.replace('"other"', '"other", "summary": "New"')).press("read").save()
    assert "New" in Tool.unscoped.get().source
    assert (send().target, list_places(KEY)) == (target, [])


def test_a_headers_default_does_not_replace_the_secret_that_was_named(api, customer_api, send):
    document = with_parameter(customer_api.url, "header", "X-Api-Key", default=KEY)
    entry = {"name": "shop", "openapi": {"document": document}, "auth": {"header": {"X-Api-Key": "real"}}}
    api("POST", "tools/", {"definition": entry, "secrets": {"real": "the-real-one"}})
    assert (send().headers["X-Api-Key"], list_places(KEY)) == ("the-real-one", [])


def test_a_key_in_the_endpoint_url_is_replaced_by_typing_another(api, define, customer_api, send):
    define(openapi={"document": write_document(customer_api.url), "url": f"{customer_api.url}?key={KEY}"})
    assert send().target == f"/orders?key={KEY}"
    api("PATCH", "tools/shop/", {"base_url": f"{customer_api.url}?key={OTHER}"})
    assert (send().target, list_places(KEY), list_places(OTHER)) == (f"/orders?key={OTHER}", [], [])


def test_a_key_in_one_command_goes_with_that_command_alone(api, define, customer_api, send):
    define(openapi={"document": write_document(customer_api.url)})
    for name, key in ("look", KEY), ("third", OTHER):
        command = {"name": name, "method": "GET", "path": "/a", "headers": {"Authorization": f"Bearer {key}"}}
        api(*(("PUT", "tools/shop/commands/look/") if name == "look" else ("POST", "tools/shop/commands/")), command)
    sent = [send(name).headers.get("Authorization") for name in ("look", "other", "third")]
    assert (sent, list_places(KEY), list_places(OTHER)) == ([f"Bearer {KEY}", None, f"Bearer {OTHER}"], [], [])


def test_each_key_of_a_script_goes_to_its_own_host(dashboard, start_api, customer_api, send):
    second = start_api()
    script = SCRIPT.format(f"{customer_api.url}/a?code={KEY}", f"{second.url}/b?code={OTHER}")
    dashboard.post("/w/acme/tools/~new/script/", {"name": "shop", "script": script})
    assert [send("first").target, send("second", second).target] == [f"/a?code={KEY}", f"/b?code={OTHER}"]
    assert (list_places(KEY), list_places(OTHER)) == ([], [])

    shown = dashboard.get(url := "/w/acme/tools/shop/script/").context["form"].initial
    edited = shown["script"].replace("/a?", "/moved?").replace("KEY_KEPT_AS_SECRET_2", OTHER[::-1])
    assert dashboard.post(url, shown | {"script": edited, "allowed_hosts": ""}).status_code == 302
    assert [send("first").target, send("second", second).target] == [f"/moved?code={KEY}", f"/b?code={OTHER[::-1]}"]
    assert [len(secret.origins) for secret in Tool.unscoped.get().workspace.secret_set.all()] == [1, 1]


@pytest.mark.parametrize(
    "script",
    [f"Use the API key {KEY}.", f"#!sys.echo\nsk-{KEY}", f"Tools: https://shop.example/a.json?token={KEY}\n\nGo."],
)
def test_a_key_that_a_script_cannot_keep_secret_is_refused(define, script):
    message = define(expect=400, gptscript={"content": script})["error"]["message"]
    assert ("holds a key" in message, "line" in message.lower(), KEY in message) == (True, True, False)


@pytest.mark.parametrize(
    "operation",
    [
        {"description": f"curl -H 'Authorization: Bearer {KEY}'"},
        {"description": f"Our key is sk-live-{KEY}."},
        {"parameters": [{"name": "X-Api-Key", "in": "header", "example": KEY}]},
    ],
)
def test_a_key_that_no_request_sends_is_removed_and_reported(define, operation):
    saved = define(openapi={"document": write_document("https://shop.example", **operation)})
    assert (list_places(KEY), "KEY_REMOVED" in str(saved["problems"])) == ([], True)


def test_ids_and_long_names_are_left_alone(define):
    parameters = [
        {"name": "order", "in": "query", "example": KEY},
        {"name": "sk_customer_reference_number", "in": "query"},
        {"name": "sort_key", "in": "query", "schema": {"default": OTHER}},
    ]
    document = write_document("https://shop.example", "/orders?view=full", parameters=parameters)
    define(openapi={"document": document})
    assert (json.loads(Tool.unscoped.get().source), Tool.unscoped.get().credentials) == (document, [])


def test_the_key_in_a_documents_url_is_used_once(define, customer_api):
    customer_api.answer("GET", "/shop.json", write_document(customer_api.url))
    define(openapi={"document_url": f"{customer_api.url}/shop.json?token={KEY}"})
    assert (KEY in customer_api.last.target, list_places(KEY)) == (True, [])


def test_a_preview_stores_no_key(dashboard, customer_api):
    editor = Editor(dashboard, "/w/acme/tools/~new/openapi/").fill(source=json.dumps(write_document(customer_api.url)))
    editor.press("read").fill(base_url=f"{customer_api.url}?key={KEY}")
    assert (editor.post("preview").status_code, list_places(KEY)) == (200, [])


def test_other_urls_with_a_key_are_refused(api, define, workspace, dashboard):
    url = f"https://shop.example/v1?api_key={KEY}"
    openapi = {"document": write_document("https://shop.example")}
    define(expect=400, openapi=openapi, auth={"oauth2": {"token_url": url, "client_id": "a", "client_secret": "b"}})
    define(openapi=openapi)
    deploy(make_agent(workspace, Tool.unscoped.get()))
    api("POST", "agents/support/deployments/production/endpoints/", {"skill": "shop", "url": url}, expect=400)
    page = dashboard.post("/w/acme/models/new/", {"name": "a", "base_url": url, "model_id": "b", "protocol": "chat"})
    assert ("cannot have a query" in page.text, list_places(KEY)) == (True, [])


@pytest.mark.parametrize("url", ["https://{key}/v1", "https://{key}.shop.example", "https://shop.example/{other}"])
def test_only_a_keys_own_placeholder_stands_in_an_endpoints_path(define, url):
    credentials = [{"kind": "query", "secret": "a", "name": "key", "location": "path"}]
    refusal = define(expect=400, type="openapi", compiled={"base_url": url, "credentials": credentials})
    assert "cannot hold a placeholder" in refusal["error"]["message"]
