"""Each state has one owner."""

import ast

import pytest

from apps.sessions.calls import states
from apps.sessions.models import Call, CallStatus
from apps.tools.calling.results import Result

OWNERS = {"calls/states.py", "turns/states.py", "tasks/states.py"}


def sets_status(node):
    if isinstance(node, ast.Attribute):
        return node.attr == "status" and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) != "self"
    name = getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""
    return name in ("update", "create", "Turn", "Execution") and any(word.arg == "status" for word in node.keywords)


def test_only_the_state_machines_set_a_status(settings):
    apps = settings.BASE_DIR / "apps"
    paths = [path for name in ("sessions", "api", "dashboard", "launcher") for path in (apps / name).rglob("*.py")]
    setters = {
        "/".join(path.parts[-2:])
        for path in paths
        if "migrations" not in path.parts and any(map(sets_status, ast.walk(ast.parse(path.read_text()))))
    }
    assert setters == OWNERS


@pytest.mark.parametrize("status", sorted(set(CallStatus.values) - {"ready", "needs_teammate"}))
def test_a_call_is_sent_only_from_ready_or_on_a_teammates_word(status):
    with pytest.raises(ValueError, match="cannot go from"):
        states.begin_sending(Call(status=status), is_for_team=False)


@pytest.mark.parametrize("status", ["ready", "needs_confirmation", "needs_teammate", "declined", "failed"])
def test_a_call_that_was_not_sent_cannot_be_done(status):
    with pytest.raises(ValueError, match="cannot go from"):
        states.settle(Call(status=status), Result(outcome="done"))
