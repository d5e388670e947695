"""The settings of a side process. The web process that hands it a request logs and counts that request."""

from config.settings.site import *  # noqa: F403
from config.settings.site import MIDDLEWARE

MIDDLEWARE = [name for name in MIDDLEWARE if not name.startswith("apps.launcher.")]
