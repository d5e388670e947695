import base64
import hashlib
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client

from apps.tenants.models import Installation, User
from apps.tenants.people.invitations import invite
from tests.support.members import is_signed_in


class Provider:
    """An OpenID Connect provider on loopback, where one person is already signed in."""

    def __init__(self, server):
        self.server = server
        self.person = {"sub": "42", "email": "pat@acme.example", "email_verified": True}
        self.key = rsa.generate_private_key(65537, 2048)
        endpoints = {f"{name}_endpoint": f"{server.url}/{name}" for name in ("authorization", "token", "userinfo")}
        metadata = {"issuer": server.url, "jwks_uri": f"{server.url}/keys", **endpoints}
        server.answer("GET", "/.well-known/openid-configuration", metadata)
        server.on("GET", "/userinfo", lambda request, handler: handler.reply(self.person))
        server.on("POST", "/token", self.issue_tokens)
        server.on("GET", "/authorization", self.redirect_back)

    def authorize(self, url):
        self.asked = dict(parse_qsl(urlsplit(url).query))
        return f"{self.asked['redirect_uri']}?{urlencode({'code': 'one-time', 'state': self.asked['state']})}"

    def redirect_back(self, request, handler):
        handler.reply(status=302, headers={"Location": self.authorize(request.target)})

    def issue_tokens(self, request, handler):
        form = dict(parse_qsl(request.body.decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if (form["code"], form["client_secret"], proof) != ("one-time", "shared", self.asked["code_challenge"]):
            return handler.reply({"error": "invalid_grant"}, status=400)
        claims = {**self.person, "iss": self.server.url, "aud": "callboard", "exp": time.time() + 60}
        return handler.reply({"access_token": "opaque", "id_token": jwt.encode(claims, self.key, "RS256")})

    def sign_in(self, client):
        leaving = client.post("/accounts/oidc/sso/login/")
        return client.get(self.authorize(leaving.context["url"]), follow=True)


@pytest.fixture
def provider(start_api, set_environment):
    provider = Provider(start_api(is_allowed=False))
    set_environment(
        CALLBOARD_OIDC_URL=f"{provider.server.url}/",
        CALLBOARD_OIDC_CLIENT_ID="callboard",
        CALLBOARD_OIDC_CLIENT_SECRET="shared",
        CALLBOARD_OIDC_NAME="Acme ID",
    )
    return provider


@pytest.mark.browser
def test_a_newcomer_signs_in_through_the_provider(page, provider):
    page.goto("/accounts/login/")
    page.get_by_role("button", name="Continue with Acme ID").click()
    page.get_by_label("Workspace name").fill("Initech")
    page.get_by_role("button", name="Create workspace").click()
    page.wait_for_url("**/w/initech/")
    assert User.objects.get().email == "pat@acme.example"


def test_the_provider_cannot_claim_an_existing_account(client, owner, provider):
    provider.person["email"] = owner.email
    provider.sign_in(client)
    assert not is_signed_in(client)


def test_closed_sign_up_admits_only_the_invited(client, owner, workspace, provider, closed_sign_up):
    for invited, is_admitted in ("someone.else@acme.example", False), ("pat@acme.example", True):
        client.get(f"/accounts/invitation/{invite(workspace=workspace, email=invited, role='viewer', actor=owner)}/")
        page = provider.sign_in(client)
        assert is_signed_in(client) == is_admitted
    assert "Accept invitation" in page.text


def test_a_provider_that_is_down_is_named_as_the_cause(client, provider):
    provider.server.answer("GET", "/.well-known/openid-configuration", status=503)
    page = client.post("/accounts/oidc/sso/login/")
    assert "provider can&#x27;t be reached" in page.text


def test_it_is_off_until_configured(client):
    assert "Continue with" not in client.get("/accounts/login/").text
    assert client.post("/accounts/oidc/sso/login/").status_code == 404


@pytest.mark.parametrize("is_verified", [True, False])
def test_a_public_server_without_mail_takes_only_an_address_that_the_provider_has_verified(
    client, provider, public, is_verified
):
    provider.person["email_verified"] = is_verified
    assert "by invitation" in provider.sign_in(client).text
    Installation(is_sign_up_open=True).save()
    provider.sign_in(client)
    assert [user.is_confirmed for user in User.objects.all()] == [True] * is_verified


def test_an_address_that_another_account_added_keeps_nobody_out(client, owner, provider):
    owner.emailaddress_set.create(email="pat@acme.example")
    provider.sign_in(client)
    assert User.objects.get(pk=client.session["_auth_user_id"]).email == "pat@acme.example"


def test_the_provider_confirms_the_address_of_an_account_that_it_opens(provider):
    for is_verified in (False, True):
        provider.person["email_verified"] = is_verified
        provider.sign_in(Client())
        assert User.objects.get().is_confirmed == is_verified
