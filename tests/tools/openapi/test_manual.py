import re
import shlex

from django.conf import settings
from django.core.management import call_command


def test_the_manuals_commands_print_what_it_shows(tmp_path, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (settings.BASE_DIR / "docs" / "openapi.md").read_text(), re.DOTALL))
    (tmp_path / "shop.yaml").write_text(blocks["yaml"])
    monkeypatch.chdir(tmp_path)
    runs = blocks["console"].split("$ callboard ")[1:]
    assert len(runs) == 2
    for line, _, output in (run.partition("\n") for run in runs):
        call_command(*shlex.split(line))
        assert capsys.readouterr().out == output
