import pytest

from apps.sessions.models import Call
from tests.dashboard.agents.steps import AGENT, converse
from tests.support.building import deploy
from tests.support.members import add_member, client_for
from tests.support.model_server import calls, says


@pytest.fixture
def trace_pages(agent, model_server):
    deploy(agent)
    model_server.script(calls("get_weather", city="Oslo"), says("Mild."))
    session, call = converse(agent, "Weather in Oslo?", channel="preview"), Call.unscoped.get()
    turn = call.turn_id
    return [
        f"sessions/{session.pk}/",
        f"turns/{turn}/stages/",
        f"calls/{call.pk}/result/",
        f"chat/{session.pk}/{turn}/",
    ]


def test_a_viewer_reads_every_page_and_is_offered_no_change(workspace, trace_pages):
    viewer = client_for(add_member(workspace, "viewer").user)
    for url in [AGENT + tab for tab in ("", "releases/1/", "deployments/")] + [f"/w/acme/{p}" for p in trace_pages]:
        page = viewer.get(url)
        assert page.status_code == 200
        assert not [word for word in ("Publish<", "Deploy<", "Delete", "data-send", "Replay") if word in page.text]
    assert viewer.post(f"{AGENT}preview/").status_code == 403


def test_another_workspace_finds_no_trace(other_workspace, trace_pages):
    stranger = client_for(other_workspace.memberships.get().user)
    assert {stranger.get(f"/w/globex/{page}").status_code for page in trace_pages} == {404}
    for page in ("sessions/", "sessions/export.jsonl", "insight/?by=command"):
        assert b"get_weather" not in stranger.get(f"/w/globex/{page}").getvalue()
