import json

import pytest

from apps.sessions.models import Session
from tests.sessions.test_system_tools import system_entry
from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import calls, says


@pytest.mark.parametrize(("audience", "is_read"), [("server", True), ("anonymous", False)])
def test_documents_stay_behind_the_audience_of_the_skill_that_reads_them(
    workspace, api, model_server, audience, is_read
):
    agent = make_agent(workspace, make_tool(workspace, system_entry("agent/doc/search")))
    agent.skills.update(audience="server")
    deploy(agent)
    api("POST", "agents/support/documents/", {"title": "Staff", "content": "Boots can be returned with code MARZIPAN."})
    chat = api.start()
    Session.unscoped.update(audience=audience)
    model_server.script(calls("search_help_pages", question="return boots"), says("Let me see."))
    chat.send("Can boots be returned?")
    assert len(model_server.requests) == 2
    assert ("MARZIPAN" in json.dumps(model_server.requests)) == is_read
