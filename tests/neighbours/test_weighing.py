"""Which requests are heavy, and which are too large to read at all."""

import pytest
from django.test import Client
from django.urls import get_resolver

from apps.core.concurrency.aside import Lane
from apps.core.errors import Refused
from apps.launcher.heavy_requests import weighing
from tests.support.building import deploy, function_entry, make_agent, make_tool

LONG = {"type": "string", "description": "word " * 60_000}


def is_heavy(workspace, route="dashboard:agents"):
    weighing.forget_weights()
    return weighing.is_heavy(route, "GET", 0, workspace.pk)


def test_each_listed_route_exists():
    for name in weighing.CONVERSING | weighing.ALWAYS_HEAVY | weighing.HEAVY_TO_CHANGE:
        namespace, route = name.split(":")
        assert route in get_resolver().namespace_dict[namespace][1].reverse_dict, name


def test_a_workspace_is_heavy_while_a_draft_or_a_release_of_its_own_is_large(workspace, other_workspace):
    small = function_entry("find", "https://a.example/")
    agent = make_agent(workspace, tool := make_tool(workspace, small))
    assert not is_heavy(workspace)
    make_tool(workspace, function_entry("find", "https://a.example/", words=LONG), tool=tool)
    assert is_heavy(workspace)
    deploy(agent)
    make_tool(workspace, small, tool=tool)
    assert is_heavy(workspace)
    assert not is_heavy(workspace, "dashboard:chat_send")
    assert not is_heavy(other_workspace)


@pytest.mark.parametrize("path", ["/accounts/login/", "/admin/", "/w/acme/tools/~new/yaml/"])
def test_a_strangers_long_form_is_refused_unread(workspace, other_workspace, path):
    client = Client(enforce_csrf_checks=True)
    client.cookies["csrftoken"] = "a" * 32
    client.force_login(other_workspace.memberships.get().user)
    reply = client.post(path, "a=" + "%41" * 30_000, "application/x-www-form-urlencoded")
    assert reply.status_code == 413
    assert "sign in and send it again" in reply.text
    assert len(reply.wsgi_request.read()) == 90_002


def test_a_members_long_form_is_read(dashboard):
    definition = f"name: find\ndescription: {'word ' * 30_000}\nparameters: {{type: object}}"
    assert dashboard.post("/w/acme/tools/~new/yaml/", {"definition": definition}).status_code == 302


def test_a_body_of_very_many_values_is_refused_and_commas_in_its_texts_do_not_count(api, settings):
    settings.MAX_DOCUMENT_BYTES = 8000
    refusal = api("POST", "apply/", {"file": {"workspace": "acme", "tools": [{}] * 600}}, expect=413)["error"]
    assert refusal["message"] == "The body holds more than 1,000 values, lists and objects."
    api("POST", "apply/", {"file": {"workspace": "acme", "agents": [{"name": "a", "instructions": '\\"{,' * 600}]}})


def test_one_workspace_gets_a_quarter_of_a_lanes_places():
    lane = Lane(4, wait_seconds=0)
    with lane.enter(1), lane.enter(2), lane.enter(3):
        with pytest.raises(Refused, match="Other large requests"), lane.enter(1):
            pass
        with lane.enter(4), pytest.raises(Refused, match="Other large requests"), lane.enter(5):
            pass
    with lane.enter(1), lane.enter(5):
        pass
