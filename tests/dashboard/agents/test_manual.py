import re

import pytest

from tests.dashboard.agents.steps import AGENT, converse, draft_fields
from tests.support.manual import DOCS, read_examples
from tests.support.model_server import calls, says


def test_the_fixed_argument_reaches_the_api(dashboard, agent, model_server, customer_api):
    dashboard.post(AGENT, draft_fields(agent, metadata=read_examples("agents.md", "json")[0]))
    model_server.script(calls("get_weather"), says("Mild."))
    converse(agent, "Weather?")
    assert customer_api.last.query == [("city", "Oslo")]


def test_the_csv_has_the_listed_columns(dashboard):
    heading = dashboard.get("/w/acme/sessions/export.csv").getvalue().decode("utf-8-sig")
    assert heading.strip().replace('"', "") == read_examples("sessions.md", "csv")[0].strip()


@pytest.mark.parametrize("page", ["agents.md", "releases.md", "sessions.md"])
def test_every_label_is_on_a_screen(settings, page):
    root = settings.BASE_DIR
    sources = [
        *root.glob("templates/**/*.html"),
        *root.glob("apps/dashboard/**/*.py"),
        root / "apps/agents/drafts/forms.py",
        root / "apps/agents/models/drafts.py",
    ]
    screens = " ".join(path.read_text() for path in sources).lower()
    labels = re.findall(r"\*\*(.+?)\*\*", " ".join((DOCS / page).read_text().split()))
    assert [label for label in labels if label.lower() not in screens] == []
