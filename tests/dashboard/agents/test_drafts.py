import pytest

from apps.agents.models import Agent
from tests.dashboard.agents.steps import AGENT, draft_fields, text_of
from tests.support.use_cases import save_agent


def test_creating_an_agent_opens_its_draft(dashboard):
    page = dashboard.post("/w/acme/agents/", {"name": "new", "instructions": "Be brief."}, follow=True)
    assert page.redirect_chain == [("/w/acme/agents/new/", 302)]
    assert "Be brief." in page.text


@pytest.mark.parametrize(("name", "error"), [("support", "already an agent"), ("my bot", "letters, digits")])
def test_a_bad_name_keeps_the_instructions(dashboard, agent, name, error):
    page = dashboard.post("/w/acme/agents/", {"name": name, "instructions": "Typed with care."})
    assert error in page.context["form"].errors["name"][0]
    assert "Typed with care." in page.text


def test_the_draft_is_saved_as_a_file_would_give_it(dashboard, agent):
    fields = draft_fields(agent, instructions="One\r\nTwo", targets=" Sell \r\n\r\nHelp\r\n", constraints="Be kind")
    dashboard.post(AGENT, fields)
    agent.refresh_from_db()
    assert (agent.instructions, agent.targets, agent.constraints) == ("One\nTwo", ["Sell", "Help"], ["Be kind"])
    assert agent.metadata == {}


def test_saving_without_a_change_is_no_edit(dashboard, agent):
    save_agent(agent=agent, actor=None, instructions="One\nTwo", targets=["Sell\nmore"])
    fields = draft_fields(agent, instructions="One\r\nTwo", targets="Sell more", metadata="{}")
    dashboard.post(AGENT, fields)
    assert Agent.unscoped.get().revision == fields["revision"]


def test_a_conflict_loses_no_typing_and_shows_what_saving_again_overwrites(dashboard, agent):
    mine = draft_fields(agent, instructions="Mine.")
    save_agent(agent=agent, actor=None, instructions="Theirs.")
    page = dashboard.post(AGENT, mine)
    assert "Someone else changed support" in page.text
    assert "Theirs. + Mine." in text_of(page)
    assert Agent.unscoped.get().instructions == "Theirs."
    form = page.context["form"]
    dashboard.post(AGENT, {name: form[name].value() for name in mine})
    assert Agent.unscoped.get().instructions == "Mine."


@pytest.mark.parametrize(
    ("metadata", "error"),
    [
        ("{oops", "valid JSON"),
        ("[1]", "names and values"),
        ('{"x-tool-parameters": {"get_weather": {"city": "Oslo"}}}', "Did you mean api_call:get_weather?"),
    ],
)
def test_bad_metadata_is_explained_beside_its_field(dashboard, agent, metadata, error):
    page = dashboard.post(AGENT, draft_fields(agent, name="renamed", metadata=metadata))
    assert error in page.context["form"].errors["metadata"][0]
    assert page.context["agent"].name == Agent.unscoped.get().name == "support"


def test_publish_saves_the_typing_first(dashboard, agent):
    response = dashboard.post(AGENT, draft_fields(agent, name="helper", instructions="New.", publish=""))
    assert response.url == "/w/acme/agents/helper/publish/"
    assert Agent.unscoped.get().instructions == "New."


def test_an_agent_is_edited_and_published_while_the_model_is_not_running(dashboard, agent, settings):
    settings.MODEL_URL = ""
    dashboard.post(AGENT, draft_fields(agent, instructions="New."))
    dashboard.post(f"{AGENT}publish/", draft_fields(agent, with_tools=""))
    assert agent.releases.get().spec.instructions == "New."


def test_deleting_an_agent(dashboard, agent):
    assert "No agents yet" in dashboard.post(f"{AGENT}delete/", follow=True).text
