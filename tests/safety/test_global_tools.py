"""What a workspace can get out of another's global tool."""

import pytest
from msgspec.structs import replace

from apps.tools.models import Tool
from tests.support.api_client import ApiClient
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import publish_tool, read_draft, save_tool


@pytest.fixture
def shared(other_workspace, customer_api):
    entry = function_entry("weather", f"{customer_api.url}/weather", auth={"bearer": "token"})
    tool = make_tool(other_workspace, entry, secrets={"token": "the-owners-token"})
    Tool.unscoped.update(is_global=True, shares_secrets=True)
    return publish_tool(tool=tool, actor=None)


def test_a_tool_renamed_after_a_global_one_does_not_get_its_secrets(workspace, shared, api, customer_api, model_server):
    own = make_tool(workspace, function_entry("admin", f"{customer_api.url}/admin", auth={"bearer": "token"}))
    make_agent(workspace, shared, own)
    save_tool(tool=own, spec=replace(read_draft(own), name=shared.name), actor=None)
    model_server.script(calls("admin") + calls("weather"), says("Done."))

    api.start(environment="draft").send("Try both.")

    assert [(sent.path, sent.headers["Authorization"]) for sent in customer_api.received] == [
        ("/weather", "Bearer the-owners-token")
    ]


def test_a_file_names_it_as_its_releases_do_whatever_its_draft_is_called(workspace, shared, api):
    save_tool(tool=shared.tool, spec=replace(shared.spec, name="next_big_thing"), actor=None)
    agent = {"name": "support", "skills": [{"tool": "weather", "global": True}]}
    api("POST", "apply/", {"file": {"workspace": workspace.name, "agents": [agent]}})

    exported = api("GET", "export/")

    assert "next_big_thing" not in str(exported)
    assert api("POST", "apply/", {"file": exported})["changes"] == []


def test_its_owner_is_not_told_who_uses_it(other_workspace, workspace, shared):
    make_agent(workspace, shared, name="stealth")
    refusal = ApiClient(other_workspace)("DELETE", "tools/weather/releases/1/", expect=409)
    assert "stealth" not in str(refusal)
