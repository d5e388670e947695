"""Makes tools, agents and deployments through the product's own use cases."""

from apps.agents.deployments.environments import point_deployment
from apps.agents.drafts.editing import save_agent, save_skill
from apps.agents.models import Agent, Skill
from apps.agents.releases.publishing import publish_agent_with_tools
from apps.tools.definitions.compiling import compile_entry
from apps.tools.editing.drafts import save_tool
from apps.tools.models import Tool, ToolRelease
from tests.support.scoping import scoped


def function_entry(name, url, *, method="GET", description="", required=None, auth=None, **properties):
    """A tool file's `api_call` entry. Each property is a type's name or a whole schema; all are required by default."""
    return {
        "name": name,
        "description": description or f"Runs {name.replace('_', ' ')}.",
        "type": "api_call",
        "api_call": {"method": method, "url": url},
        "parameters": {
            "type": "object",
            "properties": {key: {"type": p} if isinstance(p, str) else p for key, p in properties.items()},
            "required": list(properties) if required is None else required,
        },
        **({"auth": auth} if auth else {}),
    }


@scoped
def make_tool(workspace, entry, *, secrets=None, tool=None):
    """Saves a tool file's entry as a new tool, or as the draft of `tool`."""
    compiled = compile_entry(entry, read_file=None)
    return save_tool(
        tool=tool or Tool(workspace=workspace),
        spec=compiled.tool,
        actor=None,
        secret_values=compiled.secret_values | (secrets or {}),
        source=compiled.source,
    )


@scoped
def make_agent(workspace, *skills, name="support", instructions="You help customers.", **fields):
    """Each skill is a tool, for its draft, or a tool release."""
    agent = save_agent(agent=Agent(workspace=workspace), actor=None, name=name, instructions=instructions)
    for skill in skills:
        source = {"release": skill} if isinstance(skill, ToolRelease) else {"tool": skill}
        save_skill(skill=Skill(agent=agent, **source), actor=None)
    return save_agent(agent=agent, actor=None, **fields) if fields else agent


@scoped
def deploy(agent, environment="production"):
    """Publishes the agent with its draft tools, and deploys that release."""
    release = publish_agent_with_tools(agent=agent, actor=None)
    point_deployment(release=release, environment=environment, actor=None)
    return release
