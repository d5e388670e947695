from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from apps.core.errors import Refused

# Takes the place of a value whose key is gone for good. An empty one could let another secret stand in for it.
LOST = "lost"


def encrypt(text: str) -> str:
    return _cipher(tuple(settings.ENCRYPTION_KEYS)).encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str:
    if ciphertext == LOST:
        raise Refused("secret_lost", "A stored secret was lost with its encryption key. Enter it again.", status=409)
    try:
        return _cipher(tuple(settings.ENCRYPTION_KEYS)).decrypt(ciphertext).decode()
    except InvalidToken:
        message = "A stored secret was encrypted with a key that is not in CALLBOARD_ENCRYPTION_KEYS."
        raise Refused("unknown_encryption_key", message, status=500) from None


def reencrypt(ciphertext: str) -> str:
    """With the first key."""
    return ciphertext if ciphertext in ("", LOST) else encrypt(decrypt(ciphertext))


@cache
def _cipher(keys: tuple[str, ...]) -> MultiFernet:
    """The first key encrypts; all of them decrypt."""
    try:
        return MultiFernet([Fernet(key) for key in keys])
    except ValueError:
        message = "Each key in CALLBOARD_ENCRYPTION_KEYS must be 32 bytes in URL-safe base64."
        raise Refused("bad_encryption_key", message, status=500) from None
