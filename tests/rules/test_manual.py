import json

import yaml

from apps.agents.models import AgentRelease
from apps.tenants.models import Workspace
from apps.tenants.scoping import in_workspace
from apps.workspace_files.applying.files import apply_file
from apps.workspace_files.exporting.workspaces import export_workspace
from tests.support.manual import DOCS


def read_example(page):
    return yaml.safe_load((DOCS / page).read_text().split("```yaml\n")[1].partition("```")[0])


def test_the_pages_examples_can_be_deployed(make_shop):
    rules, tasks = read_example("rules.md")["rules"], read_example("tasks.md")["tasks"]
    make_shop(*rules, tasks=tasks, **read_example("cards.md"))
    spec = AgentRelease.unscoped.get().spec
    assert (len(spec.rules), len(spec.tasks)) == (4, 1)
    assert "Change an order" in [command.title for command in spec.skills[0].tool.commands]


def test_the_retail_example_applies_and_survives_an_export(db, tmp_path):
    environ = {"SHOP_TOKEN": "a-token"}
    report = apply_file(example := DOCS.parent / "examples/retail/workspace.yaml", environ=environ)
    with in_workspace(workspace := Workspace.objects.get(name=report.workspace)):
        (exported := tmp_path / "exported.json").write_text(json.dumps(export_workspace(workspace)))
    assert [apply_file(path, environ=environ).changes for path in (example, exported)] == [[], []]
    assert "Cancel the order" in exported.read_text()
