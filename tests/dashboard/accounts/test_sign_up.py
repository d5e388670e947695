import pytest

from apps.tenants.models import User, Workspace
from tests.support.members import is_signed_in, sign_up


def test_signing_up_opens_a_new_workspace_and_sends_no_mail(client, mailoutbox):
    page = sign_up(client, " Pat@Initech.example ", title="Initech & Co")
    assert page.request["PATH_INFO"] == "/w/initech-co/"
    member = Workspace.objects.get().memberships.get()
    assert (member.user.email, member.role, member.user.is_staff) == ("pat@initech.example", "owner", False)
    assert mailoutbox == []


@pytest.mark.parametrize(("title", "name"), [("", "pat"), ("株式会社", "workspace")])
def test_any_title_gives_a_usable_address(client, title, name):
    assert sign_up(client, "pat@initech.example", title=title).request["PATH_INFO"] == f"/w/{name}/"


def test_a_taken_title_does_not_join_the_other_workspace(client, workspace):
    sign_up(client, "pat@initech.example", title="Acme")
    assert User.objects.get(email="pat@initech.example").memberships.get().workspace != workspace
    assert client.get("/w/acme/").status_code == 404


@pytest.mark.parametrize(
    ("email", "password", "error"),
    [
        ("OWNER@acme.example", "a long password", "already registered"),
        ("p" * 250 + "@initech.example", "a long password", "at most 254 characters"),
        ("pat@initech.example", "short", "too short"),
        ("pat@initech.example", "password123", "too common"),
    ],
)
def test_a_refused_sign_up_says_why_and_keeps_the_typing(client, workspace, email, password, error):
    page = sign_up(client, email, password, title="Initech")
    assert error in page.text
    assert 'value="Initech"' in page.text
    assert (User.objects.count(), Workspace.objects.count()) == (1, 1)


def test_the_operator_can_close_sign_up(client, closed_sign_up):
    assert "by invitation" in sign_up(client, "pat@initech.example").text
    assert not User.objects.exists()


def test_with_a_mail_server_the_address_gets_a_confirmation(client, with_mail, mailoutbox):
    sign_up(client, "pat@initech.example")
    assert is_signed_in(client)
    assert "/accounts/confirm-email/" in mailoutbox[0].body


def test_an_account_cannot_add_another_accounts_address(dashboard, other_workspace, with_mail, mailoutbox):
    page = dashboard.post("/accounts/email/", {"action_add": "", "email": "Owner@globex.example"})
    assert ("already registered" in page.text, mailoutbox) == (True, [])
    dashboard.post("/accounts/email/", {"action_add": "", "email": "new@acme.example"})
    assert mailoutbox[0].to == ["new@acme.example"]


def test_someone_without_a_workspace_is_asked_to_create_one(client, owner):
    client.force_login(owner)
    assert client.get("/").url == "/workspaces/new/"
    assert client.post("/workspaces/new/", {"title": "Second try"}).url == "/w/second-try/"
