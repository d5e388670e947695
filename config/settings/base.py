"""The settings that commands without a database need too. Reading them touches no file."""

from pathlib import Path

import platformdirs

from config.environment import Env

env = Env()

BASE_DIR = Path(__file__).resolve().parents[2]
DATA_DIR = Path(env.str("CALLBOARD_HOME", "") or platformdirs.user_data_dir("callboard")).expanduser().resolve()
MODEL_CACHE_DIR = Path(env.str("CALLBOARD_MODEL_CACHE", "") or platformdirs.user_cache_dir("callboard")).expanduser()

MODEL_URL = env.str("CALLBOARD_MODEL_URL", "")
MODEL = env.str("CALLBOARD_MODEL", "")
MODEL_API_KEY = env.str("CALLBOARD_MODEL_API_KEY", "")
MODEL_STRATEGY = env.str("CALLBOARD_MODEL_STRATEGY", "")
MODEL_THREADS = env.int("CALLBOARD_MODEL_THREADS", 0)
MODEL_TIMEOUT_SECONDS = env.float("CALLBOARD_MODEL_TIMEOUT_SECONDS", 600)
USE_EMBEDDINGS = env.bool("CALLBOARD_USE_EMBEDDINGS", True)
SUMMARY_MODEL_URL = env.str("CALLBOARD_SUMMARY_MODEL_URL", "")
SUMMARY_MODEL = env.str("CALLBOARD_SUMMARY_MODEL", "")
SUMMARY_MODEL_API_KEY = env.str("CALLBOARD_SUMMARY_MODEL_API_KEY", "")

ALLOWED_NETWORKS = env.str("CALLBOARD_ALLOWED_NETWORKS", "").replace(",", " ").split()
OPENAI_URL = env.str("CALLBOARD_OPENAI_URL", "https://api.openai.com/v1")

MAX_MESSAGE_CHARACTERS = env.int("CALLBOARD_MAX_MESSAGE_CHARACTERS", 32_000)
MAX_DOCUMENT_BYTES = env.int("CALLBOARD_MAX_DOCUMENT_BYTES", 32 * 2**20)
MAX_DOCUMENT_DEPTH = env.int("CALLBOARD_MAX_DOCUMENT_DEPTH", 200)
MAX_OPERATIONS = env.int("CALLBOARD_MAX_OPERATIONS", 10_000)
MAX_REPLY_BYTES = env.int("CALLBOARD_MAX_REPLY_BYTES", 10 * 2**20)
CALL_TIMEOUT_SECONDS = env.float("CALLBOARD_CALL_TIMEOUT_SECONDS", 15)
MAX_CALL_TIMEOUT_SECONDS = env.float("CALLBOARD_MAX_CALL_TIMEOUT_SECONDS", 300)
MAX_REDIRECTS = env.int("CALLBOARD_MAX_REDIRECTS", 5)
MAX_ROUNDS = env.int("CALLBOARD_MAX_ROUNDS", 8)
APPROVAL_SECONDS = env.int("CALLBOARD_APPROVAL_SECONDS", 15 * 60)

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
