"""An unconfirmed address opens no account, receives no role and names nobody."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client

from apps.core.errors import Refused
from apps.tenants.models import Installation, Membership, User, Workspace
from apps.tenants.people.addresses import distrust_local_sign_ups
from apps.tenants.people.invitations import invite
from tests.admin.pages import Form, url_of
from tests.support.members import client_for, find_link, is_signed_in, sign_in, sign_up, sign_up_stranger

BOSS = "boss@acme.example"


@pytest.fixture
def apply_as_owner(tmp_path):
    (path := tmp_path / "file.yaml").write_text("workspace: billing")
    return lambda email: call_command("apply", path, "--owner", email, stdout=StringIO())


@pytest.fixture
def admin():
    return client_for(User.objects.create_superuser("operator@callboard.example"))


def add_address(client, email):
    return client.post("/accounts/email/", {"action_add": "", "email": email})


def get_user(client):
    return User.objects.get(pk=client.session["_auth_user_id"])


def join(workspace, inviter, email):
    (client := Client()).get(
        f"/accounts/invitation/{invite(workspace=workspace, email=email, role='editor', actor=inviter)}/"
    )
    sign_up(client, email)
    return client


def test_apply_makes_no_stranger_an_owner_until_the_operator_vouches(apply_as_owner, open_to_strangers):
    stranger = sign_up_stranger(BOSS)
    with pytest.raises(Refused, match=f"callboard user confirm {BOSS}"):
        apply_as_owner(BOSS)
    assert not Workspace.objects.filter(name="billing").exists()
    call_command("user", "confirm", BOSS.upper(), stdout=StringIO())
    apply_as_owner(BOSS)
    assert stranger.get("/w/billing/settings/").status_code == 200


def test_vouching_for_nobody_is_refused():
    with pytest.raises(Refused, match="no account"):
        call_command("user", "confirm", BOSS)


def test_apply_follows_an_added_address_only_once_it_is_confirmed(
    dashboard, owner, with_mail, mailoutbox, apply_as_owner
):
    add_address(dashboard, BOSS)
    apply_as_owner(BOSS)
    dashboard.post(find_link(mailoutbox[0]))
    assert dashboard.get("/w/billing/").status_code == 404
    add_address(dashboard, "second@acme.example")
    dashboard.post(find_link(mailoutbox[1]))
    apply_as_owner("second@acme.example")
    assert dashboard.get("/w/billing/").status_code == 200


def test_admin_gives_no_role_before_the_address_is_confirmed(admin, workspace):
    stranger = get_user(sign_up_stranger(BOSS))
    roles = [
        (url_of(Membership, "add"), {"workspace": workspace.pk, "user": stranger.pk, "role": "owner"}),
        (url_of(Workspace, "add"), {"title": "Billing", "owner": stranger.pk}),
        (url_of(stranger), {"is_staff": "on"}),
    ]
    for url, typed in roles:
        Form(admin, url).refuse("has not confirmed its address", **typed)
    assert (stranger.memberships.count(), User.objects.get(email=BOSS).is_superuser) == (1, False)
    Form(admin, url_of(stranger, "confirm")).save()
    for url, typed in roles:
        Form(admin, url).save(**typed)


def test_the_operator_changes_an_address(admin, owner, workspace):
    Form(admin, url_of(owner)).refuse("already has an account", email="operator@callboard.example").save(email=BOSS)
    for email, is_let_in in ("owner@acme.example", False), (BOSS, True):
        sign_in(client := Client(), email)
        assert is_signed_in(client) == is_let_in
    assert User.objects.get(pk=owner.pk).is_confirmed
    assert workspace.auditevent_set.get(action="member.address_changed").details["former"] == "owner@acme.example"


def test_an_added_address_opens_nothing_and_its_owner_can_sign_up(dashboard, owner, with_mail, mailoutbox):
    add_address(dashboard, BOSS)
    (boss := Client()).post("/accounts/password/reset/", {"email": BOSS})
    sign_in(boss, BOSS)
    assert (len(mailoutbox), is_signed_in(boss)) == (1, False)
    sign_up(boss, BOSS)
    boss.post(find_link(mailoutbox[1]))
    assert (get_user(boss).email, get_user(boss).is_confirmed) == (BOSS, True)
    assert [address.email for address in owner.emailaddress_set.all()] == [owner.email]


def test_a_confirmed_second_address_signs_in_and_resets(dashboard, owner, with_mail, mailoutbox):
    add_address(dashboard, BOSS)
    dashboard.post(find_link(mailoutbox[0]))
    (other := Client()).post("/accounts/password/reset/", {"email": BOSS})
    sign_in(other, BOSS)
    assert (get_user(other), "/password/reset/key/" in mailoutbox[1].body) == (owner, True)


def test_a_reset_does_not_open_the_account_that_merely_signed_up_with_the_address(client, with_mail, mailoutbox):
    sign_up_stranger(BOSS)
    client.post("/accounts/password/reset/", {"email": BOSS})
    assert "never confirmed" in mailoutbox[1].body
    assert "/password/reset/" not in mailoutbox[1].body


def test_an_addresss_owner_cannot_confirm_it_for_a_stranger(dashboard, with_mail, mailoutbox):
    stranger = sign_up_stranger(BOSS)
    link = find_link(mailoutbox[0])
    assert Client().post(link).url.startswith("/accounts/login/")
    assert (dashboard.post(link).status_code, is_signed_in(dashboard)) == (403, True)
    assert not get_user(stranger).is_confirmed


def test_whoever_confirms_an_address_takes_it_from_the_account_that_typed_it(with_mail, mailoutbox):
    stranger = sign_up_stranger(BOSS, title="Squat")
    page = sign_up(boss := Client(), BOSS, "the real password", title="Billing")
    assert "Another account gave this address" in page.text
    assert get_user(stranger).email == BOSS
    assert boss.post(find_link(mailoutbox[1]), follow=True).request["PATH_INFO"] == "/w/billing/"
    assert (get_user(boss).email, boss.get("/w/squat/").status_code) == (BOSS, 404)
    assert BOSS not in stranger.get("/w/squat/team/").text
    assert stranger.post(find_link(mailoutbox[0])).status_code == 404
    sign_in(again := Client(), BOSS)
    assert not is_signed_in(again)


def test_an_invitation_to_an_address_that_a_stranger_typed_is_accepted_after_confirming(
    workspace, owner, with_mail, mailoutbox
):
    sign_up_stranger(BOSS)
    boss = join(workspace, owner, BOSS)
    assert boss.get("/w/acme/").status_code == 404
    invitation = boss.post(find_link(mailoutbox[1]), follow=True).request["PATH_INFO"]
    assert boss.post(invitation).url == "/w/acme/"


def test_without_mail_a_taken_address_stays_taken(client):
    sign_up_stranger(BOSS)
    assert "already registered" in sign_up(client, BOSS).text


@pytest.mark.parametrize("action", ["action_primary", "action_remove"])
def test_an_unconfirmed_address_does_not_become_a_members_name(with_mail, action):
    member = sign_up_stranger("pat@acme.example")
    add_address(member, BOSS)
    get_user(member).emailaddress_set.update(primary=False)
    member.post("/accounts/email/", {action: "", "email": BOSS if action == "action_primary" else "pat@acme.example"})
    assert get_user(member).email == "pat@acme.example"


def test_a_change_of_name_is_in_the_audit_log(dashboard, workspace, with_mail, mailoutbox):
    add_address(dashboard, BOSS)
    dashboard.post(find_link(mailoutbox[0]))
    dashboard.post("/accounts/email/", {"action_primary": "", "email": BOSS})
    event = workspace.auditevent_set.first()
    assert (event.action, event.details) == ("member.address_changed", {"member": BOSS, "former": "owner@acme.example"})


def test_an_owner_who_accepts_their_own_invitation_is_shown_as_unconfirmed(public, dashboard, workspace, owner):
    assert "Unconfirmed" not in dashboard.get("/w/acme/team/").text
    join(workspace, owner, BOSS).post("/w/acme/keys/", {"name": "Shop", "role": "viewer"})
    assert "Unconfirmed" in dashboard.get("/w/acme/team/").text
    assert workspace.auditevent_set.get(action="key.created").actor == f"{BOSS} (unconfirmed)"


def test_an_operators_invitation_vouches_for_the_address(public, workspace, admin):
    assert get_user(join(workspace, get_user(admin), BOSS)).is_confirmed


def test_apply_takes_an_account_made_at_this_machine_only_while_there_is_no_public_url(apply_as_owner, settings):
    me = sign_up_stranger(BOSS)
    settings.PUBLIC_URL = "http://bots.example"
    with pytest.raises(Refused, match="has not confirmed"):
        apply_as_owner(BOSS)
    settings.PUBLIC_URL = ""
    apply_as_owner(BOSS)
    assert (me.get("/w/billing/settings/").status_code, get_user(me).is_confirmed) == (200, False)


def test_an_account_made_at_this_machine_is_a_strangers_once_the_server_has_been_public(apply_as_owner, settings):
    sign_up_stranger(BOSS)
    settings.PUBLIC_URL = "http://bots.example"
    distrust_local_sign_ups()
    settings.PUBLIC_URL = ""
    with pytest.raises(Refused, match="has not confirmed"):
        apply_as_owner(BOSS)


def test_apply_in_a_shell_without_the_public_url_still_refuses_a_stranger(apply_as_owner, open_to_strangers, settings):
    sign_up_stranger(BOSS)
    settings.PUBLIC_URL = ""
    with pytest.raises(Refused, match="has not confirmed"):
        apply_as_owner(BOSS)


@pytest.mark.parametrize("opened", ["mailed", "shown", "guessed"])
def test_only_the_mailed_link_of_an_invitation_confirms_the_address(dashboard, with_mail, mailoutbox, opened):
    client = Client()
    page = dashboard.post("/w/acme/team/", {"email": BOSS, "role": "editor"})
    shown, mailed = page.context["invited"]["link"], find_link(mailoutbox[0])
    assert mailed not in page.text
    client.get({"mailed": mailed, "shown": shown, "guessed": f"{shown[:-1]}{'0' * 32}/"}[opened])
    assert sign_up(client, BOSS).request["PATH_INFO"] == "/w/acme/"
    assert (get_user(client).is_confirmed, len(mailoutbox)) == ((True, 1) if opened == "mailed" else (False, 2))


def test_without_mail_the_account_page_says_that_the_address_is_unconfirmed(public, dashboard, workspace, owner):
    assert f"callboard user confirm {BOSS}" in join(workspace, owner, BOSS).get("/accounts/email/").text
    assert "unconfirmed" not in dashboard.get("/accounts/email/").text


@pytest.mark.parametrize("is_open", [True, False])
def test_the_reset_mail_offers_sign_up_only_while_it_is_open(client, open_to_strangers, mailoutbox, is_open):
    sign_up_stranger(BOSS)
    Installation.objects.update(is_sign_up_open=is_open)
    client.post("/accounts/password/reset/", {"email": BOSS})
    assert ("you can sign up" in mailoutbox[1].body, "by invitation" in mailoutbox[1].body) == (is_open, not is_open)
