"""The operator, two workspaces and their people, with each way to sign in."""

from allauth.account.models import EmailAddress, EmailConfirmation
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from apps.tenants.invitations import accept_invitation, find_invitation, invite
from apps.tenants.keys import create_api_key, revoke_api_key
from django.contrib.auth.models import Group, Permission
from django.test import Client

from apps.tenants.models import User
from apps.tenants.workspaces import create_workspace, set_limits
from tests.dashboard.accounts.test_two_factor import make_code
from tests.support.members import PASSWORD, is_signed_in, sign_in, sign_up


def add_people():
    """Returns the two workspaces, the owner's browser, and what people hold to prove who they are."""
    owner, dashboard = _sign_up("owner@acme.example")
    editor, editors_browser = _sign_up("editor@acme.example")
    acme = create_workspace(title="Acme", owner=owner)
    globex = create_workspace(title="Globex", owner=editor)
    set_limits(workspace=acme, actor=owner, visitor_turns_per_minute=500, daily_tokens=9_000_000)
    set_limits(workspace=globex, actor=editor, retention_days=30_000)
    token = invite(workspace=acme, email=editor.email, role="editor", actor=owner)
    accept_invitation(invitation=find_invitation(token), user=editor)

    revoked_key = create_api_key(workspace=acme, actor=owner, name="Leaked")
    revoke_api_key(key=acme.apikey_set.get(name="Leaked"), actor=owner)
    proofs = {
        "password": PASSWORD,
        "session_cookie": dashboard.cookies["sessionid"].value,
        "totp_secret": _turn_on_two_factor(editors_browser),
        "invitation": invite(workspace=acme, email="new@acme.example", role="viewer", actor=owner),
        "viewer_key": create_api_key(workspace=acme, actor=owner, name="Berichte", role="viewer"),
        "revoked_key": revoked_key,
    }
    _add_operator()
    _link_single_sign_on(editor)
    return acme, globex, dashboard, proofs


def _sign_up(email):
    sign_up(browser := Client(), email)
    assert is_signed_in(browser)
    return User.objects.get(email=email), browser


def _turn_on_two_factor(browser):
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    assert browser.post("/accounts/2fa/totp/activate/", {"code": make_code(secret)}).status_code == 302
    return secret


def _add_operator():
    operator = User.objects.create_superuser("operator@callboard.example", PASSWORD)
    sign_in(browser := Client(), operator.email)
    form_url = browser.get("/admin/tenants/installation/", follow=True).request["PATH_INFO"]
    assert browser.post(form_url, {}).status_code == 302
    # No page makes these, but Django's tables for them are there.
    permission = Permission.objects.get(codename="view_workspace")
    (group := Group.objects.create(name="Auditors")).permissions.add(permission)
    operator.groups.add(group)
    operator.user_permissions.add(permission)


def _link_single_sign_on(user):
    """Through allauth's models, since under Callboard's settings it fills only one of these tables itself."""
    app = SocialApp.objects.create(provider="openid_connect", provider_id="old", name="Old ID", client_id="callboard")
    account = SocialAccount.objects.create(user=user, provider="old", uid="42", extra_data={"name": "Zoë"})
    SocialToken.objects.create(app=app, account=account, token="opaque")
    EmailConfirmation.create(EmailAddress.objects.get(user=user))
