from apps.agents.admin import agents, embeds  # noqa: F401
