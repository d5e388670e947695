import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.tenants.credentials.keys import revoke_api_key
from apps.tenants.models import ApiKey
from apps.tools.models import Tool
from tests.support.api_client import ApiClient
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import publish_tool

SHOP = {
    "openapi": "3.0.3",
    "info": {"title": "Shop", "version": "1"},
    "paths": {"/hours": {"get": {"operationId": "hours", "responses": {"200": {"description": "ok"}}}}},
}


@pytest.fixture
def shop(api, customer_api):
    definition = {
        "name": "shop",
        "description": "Opening hours.",
        "type": "openapi",
        "openapi": {"file": "shop.json", "url": customer_api.url},
        "auth": {"bearer": "shop_token"},
    }
    body = {
        "definition": definition,
        "files": {"shop.json": json.dumps(SHOP)},
        "secrets": {"shop_token": "t0ken-value"},
    }
    return api("POST", "tools/", body, expect=201)


def test_from_a_document_to_a_bot_in_production(api, shop, customer_api, model_server):
    api("POST", "agents/", {"name": "support", "instructions": "Help."}, expect=201)
    assert api("POST", "agents/support/skills/", {"tool": "shop"}, expect=201)["version"] == shop["version"] == "draft"
    refusal = api("POST", "agents/support/releases/", expect=409)["error"]
    assert (refusal["code"], refusal["details"]) == ("draft_skills", {"skills": ["shop"]})

    assert api("POST", "tools/shop/releases/", {"note": "First"}, expect=201)["number"] == 1
    api("PATCH", "agents/support/skills/shop/", {"version": 1})
    api("POST", "agents/support/releases/", expect=201)
    assert api("PUT", "agents/support/deployments/production/", {"release": 1})["release"] == 1

    customer_api.answer("GET", "/hours", {"opens": "09:00", "closes": "17:00"})
    model_server.script(calls("hours"), says("Nine to five."))
    assert api.start().send("When are you open?")["answer"] == "Nine to five."
    assert customer_api.last.headers["Authorization"] == "Bearer t0ken-value"
    assert api("GET", "tools/shop/releases/1/")["used_by"] == [
        {"agent": "support", "version": "draft"},
        {"agent": "support", "version": "1"},
    ]


def test_commands_are_added_changed_and_removed_and_the_diff_shows_it(api, shop):
    api("POST", "tools/shop/releases/")
    api("POST", "tools/shop/commands/", {"name": "stock", "method": "GET", "path": "/stock"}, expect=201)
    hours = api("GET", "tools/shop/commands/hours/")
    api("PUT", "tools/shop/commands/hours/", hours | {"path": "/open"})

    changes = api("GET", "tools/shop/diff/?from=1")["changes"]
    assert [(c["kind"], c["path"]) for c in changes] == [
        ("changed", ["commands", "hours", "path"]),
        ("added", ["commands", "stock"]),
    ]
    api("DELETE", "tools/shop/commands/hours/", expect=204)
    assert [command["name"] for command in api("GET", "tools/shop/commands/")["results"]] == ["stock"]


def test_a_stale_revision_is_refused(api, shop):
    api("PATCH", "tools/shop/", {"description": "Mine."}, If_Match=str(shop["revision"]))
    refusal = api("PATCH", "tools/shop/", {"description": "Yours."}, If_Match=str(shop["revision"]), expect=409)
    assert (refusal["error"]["code"], api("GET", "tools/shop/")["description"]) == ("edit_conflict", "Mine.")


def test_canary_rollback_endpoints_and_secrets_of_a_deployment(api, shop, workspace, start_api):
    agent, path = make_agent(workspace, Tool.unscoped.get()), "agents/support/deployments/production/"
    deploy(agent)
    api("POST", "agents/support/releases/")
    assert api("PUT", f"{path}canary/", {"release": 2, "percent": 10})["canary_release"] == 2
    assert api("DELETE", f"{path}canary/")["canary_percent"] == 0
    api("PUT", path, {"release": 2})
    assert api("POST", f"{path}rollback/")["release"] == 1

    url = start_api().url
    assert api("POST", f"{path}endpoints/", {"skill": "shop", "url": url})["base_urls"] == {"shop": url}
    assert api("PUT", f"{path}secrets/shop_token/", {"value": "live-value"})["origins"] == [url]
    assert "live-value" not in str(api("GET", f"{path}secrets/"))
    assert api("DELETE", f"{path}secrets/shop_token/", expect=409)["error"]["code"] == "in_use"
    api("POST", f"{path}endpoints/", {"skill": "shop", "url": ""})
    api("DELETE", f"{path}secrets/shop_token/", expect=204)


def test_a_global_release_is_listed_and_pinned_by_another_workspace(api, other_workspace):
    tool = make_tool(other_workspace, function_entry("rates", "https://rates.example/now"))
    release = publish_tool(tool=tool, actor=None)
    api("POST", "agents/", {"name": "support"})
    skill = {"tool": "rates", "global_release": release.pk}
    assert api("GET", "global-releases/")["results"] == []
    api("POST", "agents/support/skills/", skill, expect=404)

    Tool.unscoped.update(is_global=True)
    assert [row["id"] for row in api("GET", "global-releases/")["results"]] == [release.pk]
    assert api("POST", "agents/support/skills/", skill)["version"] == "1"


def test_lists_are_paged_and_filtered(api, workspace):
    for name in ("sales", "support", "supplies"):
        make_agent(workspace, name=name)
    first = api("GET", "agents/?search=sup&limit=1")
    second = api("GET", first["next"].partition("/api/v1/")[2])
    assert [page["results"][0]["name"] for page in (first, second)] == ["supplies", "support"]
    assert second["next"] is None


@pytest.mark.parametrize(
    "path", ["tools/", "agents/", "secrets/", "sessions/", "agents/a0/skills/", "agents/a0/releases/"]
)
def test_a_list_takes_as_many_queries_for_many_rows_as_for_one(api, workspace, path):
    def add_rows(number):
        entry = function_entry(f"t{number}", "https://api.example/a", auth={"bearer": f"s{number}"})
        deploy(make_agent(workspace, make_tool(workspace, entry, secrets={f"s{number}": "value"}), name=f"a{number}"))
        if number:
            api("POST", "agents/a0/skills/", {"tool": f"t{number}", "version": 1})
            api("POST", "agents/a0/releases/")
        api.start(f"a{number}", visitor={"id": number})

    def count_queries(rows):
        with CaptureQueriesContext(connection) as queries:
            assert len(api("GET", path)["results"]) == rows
        return len(queries)

    add_rows(0)
    for_one = count_queries(1)
    for number in range(1, 4):
        add_rows(number)
    assert count_queries(4) == for_one


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code", "field"),
    [
        ("POST", "agents/", {"name": "two words"}, 400, "invalid", "name"),
        ("POST", "agents/", {"name": "a", "instrutcions": "x"}, 400, "invalid", None),
        ("POST", "agents/", {"name": "a", "model": "nope"}, 400, "unknown_model", "model"),
        ("POST", "agents/", {"name": "a", "instructions": "x" * 2**20}, 413, "body_too_large", None),
        ("POST", "sessions/", {"agent": "nope"}, 404, "unknown_agent", "agent"),
        ("GET", "sessions/?since=yesterday", None, 400, "invalid", "since"),
        ("GET", "sessions/?visitor=", None, 400, "invalid", "visitor"),
        ("GET", "tools/nope/", None, 404, "not_found", None),
        ("POST", "sessions", {}, 404, "not_found", None),
        ("PUT", "agents/", {}, 405, "method_not_allowed", None),
    ],
    ids=range(10),
)
def test_every_error_has_one_shape(api, method, path, body, status, code, field):
    error = api(method, path, body, expect=status)["error"]
    assert (error["code"], error.get("field")) == (code, field)
    assert error["message"]


def test_a_body_that_is_not_json_is_refused(api):
    response = api.client.post("/api/v1/agents/", "{name: x", content_type="application/json")
    assert (response.status_code, response.json()["error"]["code"]) == (400, "bad_json")


def test_a_viewers_key_only_reads(workspace):
    viewer = ApiClient(workspace, "viewer")
    viewer("GET", "agents/")
    viewer("POST", "agents/", {"name": "a"}, expect=403)


def test_a_revoked_key_is_refused(api):
    revoke_api_key(key=ApiKey.unscoped.get(), actor=None)
    api("GET", "agents/", expect=401)
