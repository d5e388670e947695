from django.apps import AppConfig

# Makes Callboard's Celery app the one that every task is queued on.
import config.celery  # noqa: F401


class LauncherConfig(AppConfig):
    name = "apps.launcher"
