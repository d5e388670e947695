from apps.sessions.admin import traces, usage, work  # noqa: F401
