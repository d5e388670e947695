"""A skill that calls into a private network is not for visitors until someone says so. No test here sends a request."""

import socket

import pytest

from tests.support.building import deploy, function_entry, make_agent, make_tool


@pytest.fixture(autouse=True)
def fake_resolver(monkeypatch):
    real = socket.getaddrinfo

    def resolve(host, port, *more, **options):
        if host in ("127.0.0.1", "localhost"):
            return real(host, port, *more, **options)
        if not (address := {"wiki.acme.example": "10.0.0.7", "shop.example": "93.184.216.34"}.get(host)):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def publish_audience(workspace, entry):
    return deploy(make_agent(workspace, make_tool(workspace, entry))).spec.skills[0].audience


@pytest.mark.parametrize(
    ("host", "allowed", "audience"),
    [
        ("10.0.0.5", [], "server"),
        ("[fd00::1]:8080", [], "server"),
        ("orders:8080", [], "server"),
        ("orders.internal", [], "server"),
        ("wiki.acme.example", ["10.0.0.0/8"], "server"),
        ("wiki.acme.example:8080", ["wiki.acme.example:8080"], "server"),
        ("unknown.example", ["10.0.0.0/8"], "server"),
        ("shop.example", ["10.0.0.0/8"], "anonymous"),
        ("unknown.example", [], "anonymous"),
    ],
)
def test_the_default_audience(workspace, settings, host, allowed, audience):
    settings.ALLOWED_NETWORKS = allowed
    assert publish_audience(workspace, function_entry("look", f"http://{host}/a")) == audience


@pytest.mark.parametrize(("public_url", "audience"), [("", "anonymous"), ("http://bots.example", "server")])
def test_loopback_is_private_on_a_public_server(workspace, settings, public_url, audience):
    settings.PUBLIC_URL = public_url
    assert publish_audience(workspace, function_entry("look", "http://localhost:3000/a")) == audience


@pytest.mark.parametrize(
    "block",
    [
        {"content": "Tools: look\n\nLook.\n---\nName: look\n\n#!http://10.0.0.5/a"},
        {"content": "Tools: sys.http.get\n\nLook.", "allowed_hosts": ["10.0.0.5:8080"]},
    ],
)
def test_a_script_counts_every_host_that_it_can_call(workspace, block):
    assert publish_audience(workspace, {"name": "script", "gptscript": block}) == "server"


def test_an_editor_can_open_it(api, workspace):
    agent = make_agent(workspace, make_tool(workspace, function_entry("look", "http://10.0.0.5/a")))
    api("PATCH", "agents/support/skills/look/", {"audience": "anonymous"})
    assert deploy(agent).spec.skills[0].audience == "anonymous"


def test_an_environment_points_an_open_skill_inside_only_if_that_was_chosen(api, workspace):
    deploy(make_agent(workspace, make_tool(workspace, function_entry("look", "https://shop.example/a"))))
    path, body = "agents/support/deployments/production/endpoints/", {"skill": "look", "url": "http://10.0.0.5"}
    assert api("POST", path, body, expect=409)["error"]["code"] == "private_and_open"
    api("PATCH", "agents/support/skills/look/", {"audience": "anonymous"})
    api("POST", path, body)
