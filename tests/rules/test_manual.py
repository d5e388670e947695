import yaml

from apps.agents.models import AgentRelease
from tests.support.manual import DOCS


def read_example(page):
    return yaml.safe_load((DOCS / page).read_text().split("```yaml\n")[1].partition("```")[0])


def test_the_pages_examples_can_be_deployed(make_shop):
    rules, tasks = read_example("rules.md")["rules"], read_example("tasks.md")["tasks"]
    make_shop(*rules, tasks=tasks, **read_example("cards.md"))
    spec = AgentRelease.unscoped.get().spec
    assert (len(spec.rules), len(spec.tasks)) == (4, 1)
    assert "Change an order" in [command.title for command in spec.skills[0].tool.commands]
