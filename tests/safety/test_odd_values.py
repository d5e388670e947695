"""Values that JSON or a URL can spell, and that a database or a page cannot hold."""

import json
from base64 import b64encode

import pytest

from tests.support.building import make_agent

DEEP = '{"a": ' + "[" * 800 + "]" * 800 + "}"


@pytest.fixture
def agent(workspace):
    return make_agent(workspace)


@pytest.mark.parametrize("text", ['{"a": "\\ud800"}', '{"a": NaN}', '{"a": 1e999}', DEEP], ids=lambda text: text[:14])
def test_json_that_cannot_be_shown_again_is_refused_by_a_form_and_the_api(agent, dashboard, api, text):
    page = dashboard.post("/w/acme/agents/support/", {"name": "support", "revision": agent.revision, "metadata": text})
    reply = api.client.patch("/api/v1/agents/support/", f'{{"metadata": {text}}}', "application/json")

    assert (list(page.context["form"].errors), reply.status_code) == (["metadata"], 400)
    assert api("GET", "agents/support/")["metadata"] == {}


def test_a_wide_body_is_not_taken_for_a_deep_one(agent, api):
    metadata = json.loads('{"a": [' + ", ".join(["[[]]"] * 500) + "]}")
    assert api("PATCH", "agents/support/", {"metadata": metadata})["metadata"] == metadata


def test_nul_in_a_cursor_or_a_name_is_no_server_error(agent, dashboard, api):
    query = f"?cursor={b64encode(b'p=%00').decode()}"
    assert api.request("GET", f"agents/{query}").status_code in (200, 400)
    assert dashboard.get(f"/w/acme/agents/{query}").status_code in (200, 404)
    assert api("PATCH", "agents/support/", {"model": "a\0"}, expect=400)["error"]["field"] == "model"
