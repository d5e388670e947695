from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest

from apps.core.secrets import OpenSecret
from apps.tools.calling import call_command, with_base_url
from apps.tools.context import CallContext
from tests.support.tool_calls import call, define

SECRETS = {"client": "client-secret"}


@pytest.fixture
def provider(start_api):
    """Numbers its tokens, and replaces a refresh token each time."""
    server = start_api()
    server.expires_in = 3600

    def issue(request, handler):
        number = len(server.received)
        tokens = {"access_token": f"access-{number}", "refresh_token": f"refresh-{number}"}
        handler.reply({**tokens, "expires_in": server.expires_in})

    server.on("POST", "/token", issue)
    return server


def define_oauth(api, provider, method="GET", **settings):
    oauth = {"token_url": f"{provider.url}/token", "client_id": "app", "client_secret": "client", **settings}
    return define(api.url, method, auth={"oauth2": oauth})


def test_a_token_is_fetched_once_for_each_workspace(customer_api, provider):
    tool = define_oauth(customer_api, provider, scopes=["read", "write"])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: call(tool, secrets=SECRETS, workspace_id=1), range(4)))
    call(tool, secrets=SECRETS, workspace_id=2)
    assert [r.headers["Authorization"] for r in customer_api.received] == ["Bearer access-1"] * 4 + ["Bearer access-2"]
    assert provider.last.body == b"grant_type=client_credentials&scope=read+write"
    assert provider.last.headers["Authorization"] == "Basic YXBwOmNsaWVudC1zZWNyZXQ="


def test_a_401_gets_one_new_token_and_the_echo_of_both_is_redacted(customer_api, provider):
    customer_api.answer("POST", "/", {"tried": ["access-1", "access-2"]}, status=401)
    result = call(define_oauth(customer_api, provider, "POST"), secrets=SECRETS)
    assert [r.headers["Authorization"] for r in customer_api.received] == ["Bearer access-1", "Bearer access-2"]
    assert (result.outcome, result.value) == ("failed", {"tried": ["REDACTED", "REDACTED"]})


def test_a_rotated_refresh_token_is_stored_and_used_next(customer_api, provider):
    provider.expires_in, stored = 0, []
    tool, origins = define_oauth(customer_api, provider, refresh_token="refresh").tool, (customer_api.url, provider.url)
    secrets = {"client": OpenSecret("c", origins), "refresh": OpenSecret("refresh-0", origins, stored.append)}
    for _ in range(2):
        assert call_command(tool, tool.commands[0], {}, CallContext(secrets=secrets)).ok
    assert [dict(parse_qsl(r.body.decode()))["refresh_token"] for r in provider.received] == ["refresh-0", "refresh-1"]
    assert stored == ["refresh-1", "refresh-2"]


def test_a_provider_that_reads_only_the_form_is_served(customer_api, provider):
    def issue(request, handler):
        is_known = b"client_secret=client-secret" in request.body
        handler.reply(b"access_token=from-form" if is_known else b"", status=200 if is_known else 401)

    provider.on("POST", "/token", issue)
    call(define_oauth(customer_api, provider), secrets=SECRETS)
    assert customer_api.last.headers["Authorization"] == "Bearer from-form"


def test_without_a_token_a_write_has_plainly_failed(customer_api, provider):
    provider.answer("POST", "/token", {"error": "invalid_client", "error_description": "client-secret"}, status=400)
    result = call(define_oauth(customer_api, provider, "POST"), secrets=SECRETS)
    assert (result.outcome, customer_api.received) == ("failed", [])
    assert "400, invalid_client, REDACTED" in result.error


def test_an_access_token_does_not_follow_a_change_of_host(start_api, customer_api, provider):
    other = start_api()
    tool = with_base_url(define_oauth(customer_api, provider).tool, other.url)
    secrets = {"client": OpenSecret("c", (customer_api.url, provider.url))}
    assert not call_command(tool, tool.commands[0], {}, CallContext(secrets=secrets)).ok
    assert not other.received
