from django.contrib.auth.hashers import PBKDF2PasswordHasher

from apps.core.concurrency.waiting import run_off_loop


class OffLoopHasher(PBKDF2PasswordHasher):
    """Django's own, with the same hashes. One takes some tenths of a second, and anyone can ask for it."""

    def encode(self, password: str, salt: str, iterations: int | None = None) -> str:
        return run_off_loop(super().encode, password, salt, iterations)
