from apps.agents.models.deployments import Deployment, DeploymentSecret, Environment
from apps.agents.models.drafts import Agent, Skill
from apps.agents.models.embeds import Embed
from apps.agents.models.releases import AgentRelease, Pin

__all__ = ["Agent", "AgentRelease", "Deployment", "DeploymentSecret", "Embed", "Environment", "Pin", "Skill"]
