from dataclasses import replace

from apps.agents.specs import AgentSpec
from apps.core.diffs import Change, find_changes


def find_agent_changes(old: AgentSpec, new: AgentSpec) -> list[Change]:
    """As a person wants to read them: without the hashes of pinned tools, whose own changes are listed."""
    changes = []
    for change in find_changes(old, new):
        match change.path:
            case ("skills", _, "sha256"):
                pass
            case ("skills", skill, "tool", *rest):
                changes.append(replace(change, path=("skills", skill, *rest)))
            case _:
                changes.append(change)
    return changes
