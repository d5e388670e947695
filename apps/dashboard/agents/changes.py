from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from apps.agents.specs import AgentSpec
from apps.core.formats.diffs import Change, find_changes


def find_agent_changes(old: AgentSpec, new: AgentSpec) -> list[Change]:
    """As a person wants to read them: a whole skill in brief, and a pinned tool's changes in place of its hash."""
    return [simple for change in find_changes(old, new) for simple in _simplify(change)]


def _simplify(change: Change) -> Iterator[Change]:
    match change.path:
        case ("skills", _, "sha256"):
            pass
        case ("skills", name, "tool", *rest):
            yield replace(change, path=("skills", name, *rest))
        case ("skills", _):
            yield _outline(change, change.old or change.new)
        case ("skills",):
            yield from (_outline(change, skill) for skill in change.old or change.new)
        case _:
            yield change


def _outline(change: Change, skill: dict[str, Any]) -> Change:
    tool = skill["tool"]
    facts = {"endpoint URL": tool.get("base_url"), "audience": skill["audience"], "fixed-only": skill.get("fixed_only")}
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    lines += [f"command: {command['name']}" for command in tool.get("commands", ())]
    return Change(change.kind, ("skills", skill["name"]), old=lines, new=lines)
