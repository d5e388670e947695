"""A page that was opened before someone else's change does not undo it."""

import pytest
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.contrib import admin as django_admin
from django.urls import reverse

from apps.inference.models import HostedModel
from apps.sessions.models import Document
from apps.tenants.models import Installation, Secret, User, Workspace
from tests.admin.pages import Form, url_of
from tests.admin.rows import fill_workspace
from tests.dashboard.tools.pages import FormReader
from tests.support.building import deploy
from tests.support.members import add_member
from tests.support.use_cases import save_agent, set_base_url

CHANGED = "after you opened"


def test_every_form_says_what_it_showed(admin):
    fill_workspace("acme")
    django_admin.autodiscover()
    models = [m for m in apps.get_models() if django_admin.site.is_registered(m)]
    pages = [admin.get(url_of(row)) for model in models if (row := model._base_manager.first())]
    forms = [page.text for page in pages if page.context_data["has_change_permission"]]
    assert len(forms) >= 9
    assert all('name="shown"' in form for form in forms)


def test_a_suspension_and_the_owners_retention_stay(open_form, workspace, dashboard):
    old = open_form(workspace)
    open_form(workspace).save(is_suspended="on", is_trusted=None)
    Workspace.objects.update(retention_days=30)
    old.save(title="Acme Ltd")
    saved = Workspace.objects.get()
    assert (saved.title, saved.is_suspended, saved.is_trusted, saved.retention_days) == ("Acme Ltd", True, False, 30)
    assert workspace.auditevent_set.first().details == {"title": "Acme Ltd"}


def test_a_field_that_both_changed_comes_back_once_with_the_other_value(open_form, workspace):
    old = open_form(workspace)
    open_form(workspace).save(retention_days="30", is_suspended="on")
    old.refuse("Someone set this to 30 after you opened", retention_days="90")
    assert Workspace.objects.get().retention_days == 30
    old.save()
    assert (Workspace.objects.get().retention_days, Workspace.objects.get().is_suspended) == (90, True)


def test_a_removed_operator_stays_removed(open_form):
    other = User.objects.create_superuser("other@callboard.example")
    old, with_password = open_form(other), open_form(other)
    open_form(other).save(is_staff=None, is_active=None)
    old.save()
    with_password.refuse(CHANGED, new_password="a long password").save(new_password="a long password")
    other.refresh_from_db()
    assert (other.is_staff, other.is_superuser, other.is_active) == (False, False, False)


def test_a_demotion_and_closed_sign_up_stay(open_form, workspace):
    member = add_member(workspace, "owner")
    for row, change in (member, {"role": "viewer"}), (Installation(), {"is_sign_up_open": None}):
        old = open_form(row)
        open_form(row).save(**change)
        old.save()
    member.refresh_from_db()
    assert (member.role, Installation.load().is_sign_up_open) == ("viewer", False)


def test_edits_to_different_fields_of_a_document_both_hold(open_form, agent):
    open_form(Document, "add").save(agent=agent.pk, title="Returns", content="Within\r\n30 days")
    old = open_form(agent.documents.get())
    open_form(agent.documents.get()).save(content="Within\r\n60 days")
    old.save(title="Refunds")
    assert (agent.documents.get().title, agent.documents.get().content.split()) == ("Refunds", ["Within", "60", "days"])


def test_a_draft_that_is_saved_after_the_warning_keeps_the_other_fields(open_form, agent):
    old = open_form(agent)
    save_agent(agent=agent, actor=None, instructions="Be brief.", targets=["Sell", "Help"])
    old.refuse(CHANGED, description="Ours").save()
    agent.refresh_from_db()
    assert (agent.description, agent.instructions, agent.targets) == ("Ours", "Be brief.", ["Sell", "Help"])


@pytest.mark.parametrize(
    ("model", "fields", "secret", "address"),
    [(Secret, {}, "value", "origins"), (HostedModel, {"model_id": "big"}, "key", "base_url")],
)
def test_a_typed_secret_does_not_follow_an_address_unseen(open_form, workspace, model, fields, secret, address):
    first = {secret: "first", address: "https://shop.example"}
    open_form(model, "add").save(workspace=workspace.pk, name="shop", **fields, **first)
    old = open_form(row := model.unscoped.get())
    open_form(row).save(**{secret: "theirs", address: "https://other.example"})
    old.refuse("Someone set this to https://other.example", **{secret: "ours"})
    assert {each.open().value for each in Secret.unscoped.all()} <= {"first", "theirs"}


@pytest.mark.parametrize("action", ["go_back", "end_canary", "deploy"])
def test_an_action_on_a_deployment_that_has_moved_on_asks_again(open_form, agent, action):
    deploy(agent, "staging")
    deploy(agent, "staging")
    old = open_form(agent.deployments.get(), action)
    newest = deploy(agent, "staging")
    old.refuse(CHANGED)
    assert agent.deployments.get().release == newest
    old.save()


def test_an_endpoint_that_was_set_since_stays(open_form, agent):
    deploy(agent)
    old = open_form(agent.deployments.get(), "endpoints")
    set_base_url(agent=agent, environment="production", skill="weather", url="https://new.example", actor=None)
    old.refuse(CHANGED).save()
    assert agent.deployments.get().base_urls == {"weather": "https://new.example"}


def test_an_edit_that_the_page_did_not_show_is_not_published(open_form, agent):
    deploy(agent)
    old = open_form(agent, "publish")
    save_agent(agent=agent, actor=None, instructions="Unfinished")
    old.refuse(CHANGED)
    assert ("Unfinished" in old.text, agent.releases.count()) == (True, 1)


def test_a_second_factor_that_was_set_up_since_stays(open_form, owner):
    old = open_form(owner, "reset_two_factor")
    Authenticator.objects.create(user=owner, type="totp", data={})
    old.refuse(CHANGED)
    assert owner.authenticator_set.exists()


def test_an_address_that_the_page_did_not_show_is_not_confirmed(open_form, owner):
    old = open_form(owner, "confirm")
    User.objects.filter(pk=owner.pk).update(email="boss@acme.example")
    old.refuse(CHANGED)
    assert not User.objects.get(pk=owner.pk).is_confirmed


def open_page(client, url):
    """Returns a function that posts the page's own form, as it was when opened, with some changes."""
    html = client.get(url).text
    start = html.rindex("<form", 0, html.index('name="shown"'))
    values = FormReader(html[start:].replace("<form", '<form id="editor"', 1)).values.dict()
    return lambda **changes: client.post(url, values | changes)


def test_the_dashboards_forms_undo_nothing_either(admin, dashboard, workspace, agent):
    deploy(agent)
    urls = [
        "/w/acme/limits/",
        "/w/acme/settings/",
        reverse("dashboard:agent_endpoints", args=["acme", "support", "production"]),
    ]
    limits, *others = [open_page(dashboard, url) for url in urls]
    Form(admin, url_of(workspace)).save(retention_days="30", title="Acme Ltd")
    set_base_url(agent=agent, environment="production", skill="weather", url="https://new.example", actor=None)
    assert [limits(daily_tokens="5000").status_code, *(post().status_code for post in others)] == [302] * 3
    saved = Workspace.objects.get()
    assert (saved.daily_tokens, saved.retention_days, saved.title) == (5000, 30, "Acme Ltd")
    assert agent.deployments.get().base_urls == {"weather": "https://new.example"}
