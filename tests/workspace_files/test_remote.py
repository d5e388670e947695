"""`apply`, `export` and `checks run` against another installation, through its API."""

import pytest

from apps.agents.models import Agent, Deployment
from apps.core.errors import Refused
from apps.tenants.models import AuditEvent
from tests.checks.conftest import order_check
from tests.support.api_client import ApiClient
from tests.support.commands import command
from tests.support.model_server import calls, says
from tests.workspace_files.conftest import ENVIRON


@pytest.fixture
def remote(live_server, job_worker, api, monkeypatch):
    for name, value in (ENVIRON | {"CALLBOARD_API_KEY": api.key}).items():
        monkeypatch.setenv(name, value)
    return "--url", live_server.url


def test_a_remote_installation_is_applied_checked_deployed_and_exported(remote, write, file, model_server):
    file["agents"][0]["checks"] = [order_check()]
    model_server.script(*[calls("orderStatus", id="42"), says("It has shipped.")] * 2)
    assert "Deploy support release 1" in command("apply", write(file), "--deploy", "production", *remote)
    assert Deployment.unscoped.get().release.number == 1
    assert AuditEvent.unscoped.get(action="deployment.deployed").actor.startswith("API key")
    assert command("apply", write(file), "--deploy", "production") == "No changes.\n"
    assert command("export", "acme", *remote) == command("export", "acme")
    output = command("checks", "run", "acme/support", *remote).splitlines()
    assert (output[0].partition(" (")[0], output[1]) == ("Passed: order", "1 of 1 checks passed.")


def test_a_key_works_on_its_own_workspace_alone(remote, write, file, other_workspace):
    path = write(file | {"workspace": "globex"})
    for arguments in (("apply", path), ("export", "globex"), ("checks", "run", "globex/support")):
        with pytest.raises(Refused, match="This API key is for the workspace acme, not for globex"):
            command(*arguments, *remote)


def test_a_url_that_is_not_callboard_is_named(customer_api):
    customer_api.answer("GET", "/api/v1/workspace/", status=302, headers={"Location": "/login"})
    with pytest.raises(Refused, match="did not answer as Callboard does: status 302, and points to /login"):
        command("export", "acme", "--url", customer_api.url, "--key", "cb_key")
    assert len(customer_api.received) == 1


def test_the_server_reads_none_of_its_own_variables_or_files(api, file, write, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "the server's own")
    path = str(write("the server's own", "secret.txt"))
    for secret in ({"env": "SHOP_TOKEN"}, {"file": path}, {"value": "token"}):
        error = api("POST", "apply/", {"file": file | {"secrets": {"shop_token": secret}}}, expect=400)["error"]
        assert error["code"] == "not_resolved"
    assert error["message"].startswith("tools[1]: shop: The server reads no files.")


def test_a_viewer_exports_and_an_editor_applies_without_an_owners_powers(api, workspace):
    file = {"workspace": "acme", "title": "Mine", "agents": [{"name": "support", "checks": [order_check()]}]}
    viewer = ApiClient(workspace, "viewer")
    viewer("POST", "apply/", {"file": file}, expect=403)
    api("POST", "apply/", {"file": file, "deploy": "production", "override": True}, expect=403)
    assert not Agent.unscoped.exists()
    assert api("POST", "apply/", {"file": file, "deploy": "production"})["held"][0]["code"] == "checks_not_run"
    assert viewer("GET", "export/") == file | {"title": "Acme"}
