from apps.tenants.models import Secret
from tests.support.building import make_agent
from tests.support.model_server import calls, fails, says
from tests.support.tls import serve_tls

KEY = "key-of-the-provider"


def test_a_model_is_added_tested_changed_and_deleted(api, workspace, model_server, settings):
    settings.ALLOWED_NETWORKS = [model_server.address]
    given = {"provider": "deepseek", "url": model_server.url, "model": "big-1"}
    saved = api("PUT", "models/big/", given | {"key": KEY})
    assert saved.pop("used_by") == []
    where = {"url": model_server.url, "protocol": "chat", "secret": "model_big"}
    assert saved == {"name": "big", "model": "big-1", "context_tokens": None, **where}
    assert api("GET", "models/")["results"] == [saved] == [api("GET", "models/big/")]

    assert api("PUT", "models/big/", given | {"context_tokens": 8000})["context_tokens"] == 8000
    model_server.script(calls("get_order", id="A17"), says("It has shipped."), fails(404, "No such model."))
    assert "can call functions" in api("POST", "models/big/test/")["message"]
    assert model_server.last.headers["Authorization"] == f"Bearer {KEY}"
    assert "No such model." in api("POST", "models/big/test/", expect=400)["error"]["message"]

    make_agent(workspace)
    api("PATCH", "agents/support/", {"fallback_model": "big"})
    assert "in use" in api("DELETE", "models/big/", expect=409)["error"]["message"]
    api("PATCH", "agents/support/", {"fallback_model": ""})
    api("DELETE", "models/big/", expect=204)
    assert (api("GET", "models/")["results"], Secret.unscoped.count()) == ([], 0)


def test_a_refused_change_names_its_field_and_changes_nothing(api, model_server, customer_api):
    saved = api("PUT", "models/big/", {"url": model_server.url, "model": "big-1", "key": KEY})
    del saved["used_by"]
    for change, field in [
        ({"url": customer_api.url}, "key"),
        ({"url": ""}, "url"),
        ({"url": "ftp://127.0.0.1/v1"}, "url"),
        ({"model": ""}, "model"),
        ({"provider": "nobody"}, "provider"),
        ({"context_tokens": 5}, "context_tokens"),
    ]:
        body = {"url": model_server.url, "model": "big-2"} | change
        assert api("PUT", "models/big/", body, expect=400)["error"]["field"] == field
    assert (
        api("PUT", f"models/{'n' * 51}/", {"url": model_server.url, "model": "m"}, expect=400)["error"]["field"]
        == "name"
    )
    assert api("GET", "models/")["results"] == [saved]


def test_a_certificate_that_is_not_trusted_is_no_reason_to_try_again(api, customer_api, tmp_path):
    serve_tls(customer_api, "models.example", tmp_path)
    api("PUT", "models/big/", {"url": f"https://{customer_api.address}", "model": "big-1"})
    message = api("POST", "models/big/test/", expect=400)["error"]["message"]
    assert "Check its certificate" in message and "Try again" not in message
