import pytest

from apps.knowledge.models import Source
from apps.knowledge.reading.content import Content
from apps.knowledge.sources import save_page, save_source
from tests.support.building import make_agent
from tests.support.scoping import scoped


@scoped
def add_pages(agent, pages, *, name="Help", audience=""):
    """`pages` holds each one's Markdown by its title."""
    source = save_source(source=Source(agent=agent, kind="files", name=name, audience=audience), actor=None)
    for number, (title, text) in enumerate(pages.items()):
        save_page(source=source, name=title, content=Content(title, text, f"https://help.example/{number}"))
    return source


@pytest.fixture
def agent(workspace):
    return make_agent(workspace)


@pytest.fixture
def search(api):
    """The results that share a word with the question."""

    def ask(question, **more):
        body = {"messages": [{"role": "user", "content": question}], **more}
        return [each for each in api("POST", "agents/support/search/", body)["results"] if each["is_answer"]]

    return ask
