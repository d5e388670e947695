from datetime import UTC, datetime

import pytest

from apps.tenants.credentials.keys import authenticate_key, create_api_key
from apps.tenants.models import ApiKey, User
from tests.admin.pages import Form, url_of
from tests.support.members import add_member, client_for


@pytest.fixture
def member(workspace):
    return add_member(workspace, "owner")


@pytest.fixture
def list_working(member, dashboard, other_workspace):
    """The roles of the member's keys that still work. Nobody else's may end, nor theirs in another workspace."""

    def make(client, role):
        return client.post("/w/acme/keys/", {"name": role, "role": role}).context["token"]

    tokens = {role: make(client_for(member.user), role) for role in ("viewer", "editor", "owner")}
    others = [make(dashboard, "owner"), create_api_key(workspace=member.workspace, actor=None)]
    others.append(create_api_key(workspace=other_workspace, actor=member.user))

    def list_working():
        assert all(map(authenticate_key, others))
        return [role for role, token in tokens.items() if authenticate_key(token)]

    return list_working


@pytest.fixture
def admin(db):
    return client_for(User.objects.create_superuser("operator@callboard.example"))


@pytest.mark.parametrize(
    ("action", "typed", "working"),
    [
        ("remove", {}, []),
        ("role", {"role": "editor"}, ["viewer", "editor"]),
        ("role", {"role": "viewer"}, ["viewer"]),
        ("remove", {"keep_keys": "on"}, ["viewer", "editor", "owner"]),
        ("role", {"role": "viewer", "keep_keys": "on"}, ["viewer", "editor", "owner"]),
    ],
)
def test_keys_end_with_their_makers_role_unless_kept(dashboard, member, list_working, action, typed, working):
    page = dashboard.post(f"/w/acme/team/{member.pk}/{action}/", typed, follow=True)
    assert list_working() == working
    assert (f"Revoked {3 - len(working)} API key" in page.text) == ("keep_keys" not in typed)
    assert member.workspace.auditevent_set.first().action == ("key.kept" if "keep_keys" in typed else "key.revoked")


@pytest.mark.parametrize(("role", "count"), [("owner", 3), ("editor", 0)])
def test_only_an_owner_keeps_their_keys_on_leaving(member, list_working, role, count):
    member.workspace.memberships.filter(pk=member.pk).update(role=role)
    client_for(member.user).post("/w/acme/team/leave/", {"keep_keys": "on"})
    assert len(list_working()) == count


@pytest.mark.parametrize(("keep_keys", "count"), [(None, 1), ("on", 3)])
def test_a_demotion_in_admin_offers_the_same_choice(admin, member, list_working, keep_keys, count):
    Form(admin, url_of(member)).save(role="viewer", keep_keys=keep_keys)
    assert len(list_working()) == count


@pytest.mark.parametrize(
    "end",
    [
        lambda admin, member: admin.post(url_of(member, "delete"), {"post": "yes"}),
        lambda admin, member: admin.post(url_of(member.user, "delete"), {"post": "yes"}),
        lambda admin, member: Form(admin, url_of(member.user)).save(is_active=None),
    ],
    ids=["removed", "deleted", "deactivated"],
)
def test_admin_ends_every_key_but_one_that_the_operator_keeps(admin, member, list_working, end):
    Form(admin, url_of(ApiKey.unscoped.get(name="editor"), "keep")).save()
    end(admin, member)
    assert list_working() == ["editor"]


def test_a_deactivated_owners_invitation_ends(admin, member, client):
    page = client_for(member.user).post("/w/acme/team/", {"email": "friend@acme.example", "role": "owner"})
    Form(admin, url_of(member.user)).save(is_active=None)
    assert client.get(page.context["invited"]["link"]).status_code == 404


@pytest.mark.parametrize("door", ["dashboard", "admin"])
def test_the_keys_are_named_with_their_last_use_before_and_after(dashboard, admin, member, door):
    create_api_key(workspace=member.workspace, name="<Shop>", actor=member.user)
    ApiKey.unscoped.update(last_used_at=datetime(2026, 3, 4, 5, 6, tzinfo=UTC))
    if door == "dashboard":
        before = [dashboard.get("/w/acme/team/")]
        after = dashboard.post(f"/w/acme/team/{member.pk}/remove/", follow=True)
    else:
        before = [admin.get(url) for url in (url_of(member), url_of(member, "delete"), url_of(member.user, "delete"))]
        after = admin.post(url_of(member, "delete"), {"post": "yes"}, follow=True)
    for page in (*before, after):
        assert "&lt;Shop&gt; (cb_" in page.text and "2026-03-04" in page.text
