"""The site's settings on a throwaway data folder. DATABASE_URL and REDIS_URL apply as they do in production."""

import atexit
import os
import shutil
import tempfile

from tests.support.shell import hide_shell_settings

hide_shell_settings()
os.environ["CALLBOARD_HOME"] = tempfile.mkdtemp(prefix="callboard-tests-")
atexit.register(shutil.rmtree, os.environ["CALLBOARD_HOME"], ignore_errors=True)

from config.settings.site import *  # noqa: F403
from config.settings.site import DATA_DIR, DATABASES

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production, so that threads and child processes share it.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# A catalogue of over 20 commands would otherwise download the shortlist's encoder.
USE_EMBEDDINGS = False

# Or every test's client would first list all the static files. Tests that start a server cover that way.
WHITENOISE_AUTOREFRESH = True
