"""Any admin page of a row can use `objects`, and finds only that row's workspace."""

import pytest
from django.contrib.admin import site

from apps.agents.models import Agent
from apps.checks.models import Check
from apps.tenants.models import AuditEvent
from tests.admin.pages import url_of
from tests.support.building import make_agent


@pytest.fixture
def seen(monkeypatch, other_workspace):
    """The workspaces whose rows `objects` gave, while a view ran and while its page was rendered."""
    found = {}

    def note(page, method, when):
        original = getattr(page, method)

        def noting(self, *args, **kwargs):
            found.setdefault(when, set()).update(AuditEvent.objects.values_list("workspace__name", flat=True))
            return original(self, *args, **kwargs)

        monkeypatch.setattr(page, method, noting)

    for model in (Agent, Check):
        # Admin's pages are registered as its URLs are first read.
        url_of(model, "add")
        page = type(site.get_model_admin(model))
        for method in ("get_deleted_objects", "ask", "render_change_form"):
            note(page, method, "view")
        note(page, "get_empty_value_display", "page")
    make_agent(other_workspace)
    return found


@pytest.mark.parametrize("page", ["change", "delete", "publish"])
def test_a_rows_pages_enter_its_workspace(admin, agent, seen, page):
    assert admin.get(url_of(agent, page)).status_code == 200
    assert seen["view"] == {"acme"}


def test_a_page_is_rendered_inside_the_workspace(admin, agent, seen):
    admin.get(url_of(agent))
    assert seen["page"] == {"acme"}


def test_adding_a_row_enters_the_workspace_chosen_for_it(admin, workspace, seen):
    admin.post(url_of(Agent, "add"), {"workspace": workspace.pk})
    assert seen["view"] == {"acme"}


def test_adding_a_row_enters_its_parents_workspace(admin, agent, other_workspace, seen):
    admin.post(url_of(Check, "add"), {"agent": agent.pk, "workspace": other_workspace.pk})
    assert seen["view"] == {"acme"}


def test_saving_as_new_enters_the_new_rows_workspace(admin, agent, other_workspace, seen):
    admin.post(url_of(agent), {"workspace": other_workspace.pk, "_saveasnew": ""})
    assert seen["view"] == {"globex"}


@pytest.mark.parametrize("chosen", ["", "999999"])
def test_until_a_workspace_is_chosen_nothing_is_found(admin, agent, seen, chosen):
    assert admin.post(url_of(Agent, "add"), {"workspace": chosen, "name": "support"}).status_code == 200
    assert seen["view"] == set()
