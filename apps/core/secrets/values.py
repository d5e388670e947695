from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from apps.core.errors import Refused


class Stored(Protocol):
    """Where a secret is kept, for a refresh token that its provider replaces on use."""

    @property
    def edition(self) -> str:
        """Changes when a person enters a value, and not when a provider replaces one."""

    def renew(self, exchange: Callable[[str], str], timeout_seconds: float) -> None:
        """Gives `exchange` the newest value and stores what it returns, one process at a time."""


@dataclass(frozen=True, slots=True)
class OpenSecret:
    """A decrypted secret, with the origins that it was saved for."""

    value: str = field(repr=False)
    origins: tuple[str, ...]
    stored: Stored | None = None


Secrets = Mapping[str, OpenSecret]


def reveal(secrets: Secrets, name: str, origin: str) -> str:
    """The value of a secret that is about to be sent to `origin`."""
    if name not in secrets:
        raise Refused("secret_missing", f"The secret {name} has no value. Enter it in the tool's settings.")
    if origin not in secrets[name].origins:
        raise Refused("secret_origin", f"The secret {name} was not saved for {origin}. Enter it again for that host.")
    return secrets[name].value
