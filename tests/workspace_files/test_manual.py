"""The examples in docs/workspace-files.md and docs/checks.md."""

import shlex

import pytest

from apps.agents.models import Deployment
from apps.core.formats.documents import load_document
from tests.support.commands import command
from tests.support.manual import read_examples
from tests.support.model_server import calls, says


def run(line):
    return command(*shlex.split(line)[1:])


@pytest.fixture(autouse=True)
def folder(db, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_TOKEN", "shop-token")
    monkeypatch.setenv("STAGING_SHOP_TOKEN", "staging-token")
    write("model-key", "model-key.txt")


def test_apply_prints_what_the_manual_shows(write):
    write(read_examples("workspace-files.md", "yaml")[0])
    runs = [each.partition("\n") for each in read_examples("workspace-files.md", "console")[0].split("$ ")[1:]]
    assert [run(line) for line, _, _ in runs] == [output for _, _, output in runs] != []


@pytest.mark.parametrize("text", read_examples("workspace-files.md", "yaml"), ids=len)
def test_each_file_deploys(write, text):
    command("apply", write(text), "--deploy", "production")
    assert Deployment.unscoped.get(environment="production").release.name == "support"


def test_the_check_passes(write, model_server, tmp_path):
    file = load_document(read_examples("workspace-files.md", "yaml")[0])
    file["agents"][0] |= load_document(read_examples("checks.md", "yaml")[0])
    command("apply", write(file))
    model_server.script(calls("order_status", id="42"), says("It has shipped."), says("You are welcome."))
    assert run(read_examples("checks.md", "sh")[0]).endswith("1 of 1 checks passed.\n")
    assert 'name="Looks up an order"' in (tmp_path / "checks.xml").read_text()
