import json
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet


def load_generated_keys(data_dir: Path) -> dict[str, str]:
    """This installation's own keys, made on first use in a file that only its owner can read."""
    path = data_dir / "keys.json"
    if not path.exists():
        keys = {"secret_key": secrets.token_urlsafe(50), "encryption_key": Fernet.generate_key().decode()}
        # A link to a finished file: of two processes starting at once, one wins and neither reads half a file.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            json.dump(keys, draft)
            draft.flush()
            path.hardlink_to(draft.name)
    return json.loads(path.read_text())
