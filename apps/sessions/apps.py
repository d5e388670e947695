from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "apps.sessions"
    # Django's own sessions app holds the label "sessions".
    label = "chat"
    verbose_name = "Conversations"
