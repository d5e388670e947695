from apps.agents.admin import agents, hosted_models  # noqa: F401
