"""Use cases for a test to call directly. Each enters the workspace of the row that it is given, and leaves it."""

from apps.agents.deployments import endpoints, environments
from apps.agents.drafts import editing as agents
from apps.agents.drafts import skills
from apps.agents.embeds import editing as embeds
from apps.agents.releases import publishing
from apps.checks import editing as checks
from apps.checks import gate, runs
from apps.inference.servers import hosted
from apps.sessions import starting
from apps.tenants.credentials import secrets
from apps.tenants.scoping import in_workspace
from apps.tools.editing import drafts as tools
from apps.tools.editing import releases
from apps.tools.importing import openai_account
from tests.support.scoping import scoped

save_tool = scoped(tools.save_tool)
save_command = scoped(tools.save_command)
publish_tool = scoped(releases.publish_tool)
take_functions = scoped(openai_account.take_functions)

save_agent = scoped(agents.save_agent)
save_skill = scoped(agents.save_skill)
list_skills = scoped(skills.list_skills)
publish_agent = scoped(publishing.publish_agent)
publish_agent_with_tools = scoped(publishing.publish_agent_with_tools)
switch_command = scoped(environments.switch_command)
set_base_url = scoped(endpoints.set_base_url)
set_deployment_secret = scoped(endpoints.set_deployment_secret)
save_embed = scoped(embeds.save_embed)
rotate_signing_secret = scoped(embeds.rotate_signing_secret)
list_replaceable_secrets = scoped(embeds.list_replaceable_secrets)

save_check = scoped(checks.save_check)
create_run = scoped(runs.create_run)
gate_status = scoped(gate.gate_status)
deploy_release = scoped(gate.deploy_release)
start_canary = scoped(gate.start_canary)

start_session = scoped(starting.start_session)


@scoped
def read_draft(tool_or_agent, *args):
    return tool_or_agent.read_draft(*args)


def open_secrets(workspace, names):
    with in_workspace(workspace):
        return secrets.open_secrets(names)


def find_model(workspace, name):
    with in_workspace(workspace):
        return hosted.find_model(name)
