"""`checks run` as a customer's CI uses it."""

from xml.etree import ElementTree

import pytest

from apps.core.errors import Refused
from tests.checks.conftest import add_check, order_check
from tests.support.commands import command
from tests.support.model_server import says


def test_a_failing_run_is_refused_and_written_as_junit(agent, model_server, tmp_path):
    add_check(agent, order_check("a <good> one", calls=[], answer_contains=[]))
    add_check(agent, order_check("bad one", calls=[], answer_contains=["\x1b[0m\ufffe"]))
    model_server.script(says("Hello."), says("Hello."))
    with pytest.raises(Refused, match="1 of 2 checks passed"):
        command("checks", "run", "acme/support", "--junit", tmp_path / "out" / "checks.xml")
    [suite] = ElementTree.parse(tmp_path / "out" / "checks.xml").getroot()
    assert suite.attrib == {"name": "acme/support", "tests": "2", "failures": "1", "errors": "0"}
    assert [(case.get("name"), [child.tag for child in case]) for case in suite] == [
        ("a <good> one", []),
        ("bad one", ["failure"]),
    ]
