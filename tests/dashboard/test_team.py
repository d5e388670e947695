import pytest

from apps.tenants.audit import record_event
from apps.tenants.credentials.keys import authenticate_key, create_api_key
from apps.tenants.models import ApiKey, AuditEvent, Secret, User, Workspace
from tests.support.members import add_member, client_for

SECRET = {"name": "shop_token", "value": "s3cret-value", "origins": "https://shop.example"}


@pytest.mark.parametrize("action", ["{pk}/role", "{pk}/remove", "leave"])
def test_the_last_owner_stays(dashboard, workspace, action):
    url = f"/w/acme/team/{action.format(pk=workspace.memberships.get().pk)}/"
    page = dashboard.post(url, {"role": "editor"}, headers={"Referer": "http://testserver/w/acme/team/"}, follow=True)
    assert "is the only owner" in page.text
    assert workspace.memberships.get().role == "owner"


def test_a_refusal_never_sends_the_browser_to_another_site(dashboard):
    assert dashboard.post("/w/acme/team/leave/", headers={"Referer": "https://elsewhere.example/"}).status_code == 409


def test_an_owner_hands_over_and_leaves(dashboard, workspace):
    heir = add_member(workspace, "viewer")
    dashboard.post(f"/w/acme/team/{heir.pk}/role/", {"role": "owner"})
    dashboard.post("/w/acme/team/leave/")
    assert dashboard.get("/w/acme/").status_code == 404
    assert "member.removed" in client_for(heir.user).get("/w/acme/audit/").text


def test_a_key_is_shown_once_and_works_until_revoked(dashboard):
    page = dashboard.post("/w/acme/keys/", {"name": "Shop", "role": "viewer"})
    token = page.context["token"]
    assert token in page.text and "no-store" in page["Cache-Control"]
    key = authenticate_key(token)
    listing = dashboard.get("/w/acme/keys/").text
    assert token not in listing and "Never" not in listing
    dashboard.post(f"/w/acme/keys/{key.pk}/revoke/")
    assert authenticate_key(token) is None


def test_an_editor_neither_makes_nor_revokes_an_owners_key(workspace):
    editor = client_for(add_member(workspace, "editor").user)
    assert "role" in editor.post("/w/acme/keys/", {"name": "Mine", "role": "owner"}).context["form"].errors
    create_api_key(workspace=workspace, actor=None, role="owner")
    assert editor.post(f"/w/acme/keys/{ApiKey.unscoped.get().pk}/revoke/").status_code == 403


def test_a_secret_is_on_no_page(dashboard):
    pages = [
        dashboard.post("/w/acme/secrets/", {**SECRET, "name": "not a name"}),
        dashboard.post("/w/acme/secrets/", SECRET, follow=True),
        dashboard.get(f"/w/acme/secrets/{Secret.unscoped.get().pk}/"),
        dashboard.get("/w/acme/audit/"),
    ]
    assert Secret.unscoped.get().open().value == "s3cret-value"
    assert not any("s3cret-value" in page.text for page in pages)


def test_origins_are_read_as_people_type_them(dashboard):
    typed = " Shop.example/api/v1,\r\nHTTPS://pay.example:443/ \r\nhttp://old.example:8080\r\n"
    dashboard.post("/w/acme/secrets/", {**SECRET, "origins": typed})
    assert Secret.unscoped.get().origins == ["http://old.example:8080", "https://pay.example", "https://shop.example"]


@pytest.mark.parametrize("origins", ["ftp://shop.example", "*.shop.example", ",", "https://me:pw@shop.example"])
def test_a_bad_origin_is_refused_beside_its_field(dashboard, origins):
    assert "origins" in dashboard.post("/w/acme/secrets/", {**SECRET, "origins": origins}).context["form"].errors


def test_a_refusal_from_the_use_case_lands_beside_its_field(dashboard):
    page = dashboard.post("/w/acme/secrets/", {**SECRET, "value": "two\nlines"})
    assert "one line" in page.context["form"].errors["value"][0]


def test_a_secret_changes_only_by_replacing_its_value(dashboard):
    dashboard.post("/w/acme/secrets/", SECRET)
    url = f"/w/acme/secrets/{Secret.unscoped.get().pk}/"
    dashboard.post("/w/acme/secrets/", {**SECRET, "origins": "https://elsewhere.example"})
    dashboard.post(url, {"origins": "https://elsewhere.example"})
    assert Secret.unscoped.get().origins == ["https://shop.example"]
    dashboard.post(url, {"value": "new", "origins": "https://elsewhere.example"})
    opened = Secret.unscoped.get().open()
    assert (opened.value, opened.origins) == ("new", ("https://elsewhere.example",))


def test_the_audit_log_pages_through_a_search(dashboard, workspace, other_workspace):
    for number in range(60):
        for subject in workspace, other_workspace:
            record_event("agent.deployed", actor=None, subject=subject, number=number)
    first = dashboard.get("/w/acme/audit/", {"q": " DEPLOYED\x00"}).context["page"]
    second = dashboard.get(first.next_url).context["page"]
    assert [event.details["number"] for event in first.rows + second.rows] == list(reversed(range(60)))
    assert (first.previous_url, second.next_url) == (None, None)
    assert dashboard.get(second.previous_url).context["page"].rows == first.rows


@pytest.mark.parametrize("cursor", ["?", "cD1hYmM=", "bz14"])
def test_a_mangled_page_address_is_no_crash(dashboard, cursor):
    assert dashboard.get("/w/acme/audit/", {"cursor": cursor}).status_code in (200, 404)


def test_a_new_title_stays_text_and_keeps_the_address(dashboard):
    page = dashboard.post("/w/acme/settings/", {"title": '"><b>{{ 7|add:1 }}'}, follow=True)
    assert "<b>" not in page.text + dashboard.get("/w/acme/team/").text + dashboard.get("/w/acme/audit/").text
    assert "&lt;b&gt;{{ 7|add:1 }}" in page.text


def test_deleting_a_workspace_takes_its_name_and_spares_the_rest(dashboard, other_workspace):
    dashboard.post("/w/acme/secrets/", SECRET)
    assert "nothing was deleted" in dashboard.post("/w/acme/settings/delete/", {"name": "globex"}).text
    dashboard.post("/w/acme/settings/delete/", {"name": "acme"})
    assert list(Workspace.objects.all()) == [other_workspace]
    assert (Secret.unscoped.count(), AuditEvent.unscoped.count(), User.objects.count()) == (0, 1, 2)
