from django.apps import AppConfig

# Makes Callboard's Celery app the one that every job is queued on.
import config.celery  # noqa: F401
from apps.launcher.demo.folder import allow_sample_api


class LauncherConfig(AppConfig):
    name = "apps.launcher"

    def ready(self) -> None:
        allow_sample_api()
