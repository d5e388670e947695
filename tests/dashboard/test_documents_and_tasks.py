from apps.agents.models import Agent
from apps.sessions.models import Document
from tests.support.building import make_agent
from tests.support.use_cases import read_draft


def test_a_document_is_added_edited_and_deleted(dashboard, workspace):
    make_agent(workspace)
    page = "/w/acme/agents/support/documents/"
    dashboard.post(f"{page}new/", {"title": "<b>Returns</b>", "content": "One\r\nTwo"})
    document = Document.unscoped.get()
    assert document.content == "One\nTwo"
    assert "&lt;b&gt;Returns" in dashboard.get(page).text

    refused = dashboard.post(f"{page}{document.pk}/", {"title": "x" * 201, "content": "Kept typing"})
    assert "at most 200" in refused.text
    assert "Kept typing" in refused.text
    dashboard.post(f"{page}{document.pk}/delete/")
    assert not Document.unscoped.exists()


def test_tasks_are_typed_as_yaml_and_a_mistake_is_shown_with_the_typing(dashboard, workspace):
    make_agent(workspace)

    def save(tasks):
        fields = {"name": "support", "revision": Agent.unscoped.get().revision, "tasks": tasks}
        return dashboard.post("/w/acme/agents/support/", fields)

    refused = save("- name: greet\r\n  steps:\r\n    - command: wave\r\n").text
    assert "no command named wave" in refused
    assert "- command: wave" in refused
    save("- name: greet\r\n  steps:\r\n    - prompt: Say hello.\r\n")
    assert read_draft(Agent.unscoped.get()).tasks[0].steps[0].prompt == "Say hello."
    assert "prompt: Say hello." in dashboard.get("/w/acme/agents/support/").text
