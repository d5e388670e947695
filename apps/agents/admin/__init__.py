from apps.agents.admin import agents, embeds, hosted_models  # noqa: F401
