import json
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

_made: set[Path] = set()


def load_generated_keys(data_dir: Path) -> dict[str, str]:
    """This installation's own keys, made on first use in a file that only its owner can read."""
    path = data_dir / "keys.json"
    if not path.exists():
        keys = {"secret_key": secrets.token_urlsafe(50), "encryption_key": Fernet.generate_key().decode()}
        # A link to a finished file: of two processes starting at once, one wins and neither reads half a file.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            json.dump(keys, draft)
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
            _made.add(path)
    try:
        keys = json.loads(path.read_text())
        Fernet(keys["encryption_key"])
        return {name: keys[name] for name in ("secret_key", "encryption_key")}
    except (ValueError, KeyError, TypeError):
        raise ImproperlyConfigured(
            f"{path} is damaged. Put back a copy of it, or remove it if there is none."
        ) from None


def discard_new_keys() -> None:
    """Those that this process made, once it turns out that the database has its own."""
    while _made:
        _made.pop().unlink()
